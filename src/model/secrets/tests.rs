use super::*;

fn secrets(users: &[[&str; 2]]) -> Secrets {
    let user = |[name, password]: &[&str; 2]| User { name: name.to_string(), password: password.to_string() };
    Secrets::default().with(&users.iter().map(user).collect::<Vec<_>>())
}

fn hidden(users: &[[&str; 2]], text: &str) -> String {
    String::from_utf8(secrets(users).hide(text.as_bytes()).into_owned()).unwrap()
}

#[test]
fn no_two_passwords_read_the_same() {
    let users = [["ann", "password"], ["bob", "password-2"], ["bob", "wrong-one"], ["cy", "password"]];
    let text = hidden(&users, "password, password-2, wrong-one");
    assert_eq!(text, "{password}, {password of bob}, {password 2 of bob}");
}

#[test]
fn a_short_password_is_hidden_as_a_whole_word() {
    let text = hidden(&[["u", "test"]], "test latest tests \x1b[1mtest\x1b[0m u:test@host test_1");
    assert_eq!(text, "{password} latest tests \x1b[1m{password}\x1b[0m u:{password}@host {password}_1");
    assert_eq!(hidden(&[["u", "742"]], "742 1742 742.5 0.742 742."), "{password} 1742 742.5 0.742 {password}.");
    assert_eq!(hidden(&[["u", "h0rse9"]], "-ph0rse9"), "-p{password}");
}

#[test]
fn a_small_number_is_hidden_where_it_is_called_a_password() {
    let text = hidden(&[["bob", "1"]], "1 row, bob:1, DB_PASSWORD=1, \"pin\": \"1\", spin 1, password is 12");
    assert_eq!(text, "1 row, bob:{password}, DB_PASSWORD={password}, \"pin\": \"{password}\", spin 1, password is 12");
}

#[test]
fn any_text_comes_back_as_it_was() {
    let secrets = secrets(&[["a", "password"], ["b", "1"], ["c", "d}"], ["d", "{pa"], ["e", "\\"]]);
    let pieces = ["{", "}", "\\", "\0", " ", "pa", "ssword", "{password", " of b", ", 1 bytes", "b:", "1", "d"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let text: String = (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(secrets.reveal(&secrets.hide(text.as_bytes())).as_bstr(), text.as_bytes().as_bstr());
    }
}

#[test]
fn a_range_covers_a_password_wholly_or_not_at_all() {
    let secrets = secrets(&[["u", "h0rse9"]]);
    let revealed = secrets.revealed(b"a {password} b");
    assert_eq!(*revealed.text, *b"a h0rse9 b");
    let ranges = [0..2, 2..8, 0..4, 3..4, 7..10].map(|range| revealed.hidden_range(range));
    assert_eq!(ranges, [Some(0..2), Some(2..12), Some(0..2), None, Some(12..14)]);
}

#[test]
fn a_binary_file_keeps_its_layout_without_the_passwords() {
    let known = secrets(&[["ann", "horse"], ["bob", "staple"]]);
    let stored = known.hide(&b"\0annhorsebobstaple"[..]).into_owned();
    assert_eq!(stored.as_bstr(), "\0ann{password, 5 bytes}bob{password of bob, 6 bytes}");
    assert_eq!(known.reveal_layout(&stored).as_bstr(), "\0annhorsebobstaple");
    assert_eq!(Secrets::default().reveal_layout(&stored).as_bstr(), "\0ann*****bob*bob**");
}

#[test]
fn a_message_can_be_hidden_twice() {
    let secrets = secrets(&[["u", "password"]]);
    assert_eq!(secrets.hide_in_message(&secrets.hide_in_message("bad password")), "bad {password}");
}
