use bstr::{BString, ByteSlice};
use fastrand::Rng;

use super::window::Window;
use super::*;

const MODES: [InputMode; 4] =
    [InputMode::EchoedLines, InputMode::EchoedKeys, InputMode::SilentLines, InputMode::Editor];

fn at_prompt() -> History {
    let mut history = History::default();
    history.add(b"Welcome\n> ");
    history
}

fn printed(line: &str, mode: InputMode, output: &str) -> Printed {
    let history = at_prompt();
    let mut printed = history.marked(Typed::Line(line), mode, output.into());
    history.mark_redrawn_prompt(&mut printed);
    printed
}

fn answer(line: &str, mode: InputMode, output: &str) -> BString {
    printed(line, mode, output).answer().into_owned().into()
}

#[test]
fn a_program_that_repeats_its_input_still_shows_it() {
    assert_eq!(answer("hi", InputMode::EchoedLines, "hi\nhi\n> "), "hi\n> ");
    assert_eq!(answer("hi", InputMode::SilentLines, "hi\n> "), "hi\n> ");
}

#[test]
fn redraws_after_every_key_are_echo() {
    let redrawn = "\r\x1b[0K> g\r\x1b[3C\r\x1b[0K> go \x1b[90mhint\x1b[0m\r\x1b[4C\r\x1b[0K> go\r\x1b[4C\nOK\n> ";
    assert_eq!(answer("go", InputMode::Editor, redrawn), "OK\n> ");
}

#[test]
fn a_wide_line_is_echo_whether_it_scrolled_sideways_or_wrapped() {
    let line = format!("select '{}', 12345678;", "x".repeat(200));
    assert_eq!(answer(&line, InputMode::Editor, "select 'xxx\r<xx', 12345678;\nrow\n> "), "row\n> ");
    let wrapped = format!("{}\r\n{}\nrow\n> ", &line[..118], &line[118..]);
    assert_eq!(answer(&line, InputMode::Editor, &wrapped), "row\n> ");
}

#[test]
fn whatever_typing_cannot_have_caused_is_kept() {
    let outputs = [
        "Deleted.\n> ",
        "Removed 3 files successfully\n> ",
        "\rRemoved 3 files successfully\n> ",
        "y \n> ",
        "y\x07\r\n> ",
        "y\x1b[31m\n> ",
        "\x1b[A\x1b[2K\x1b[By\n> ",
        "\x1b[2J\x1b[H> y\n> ",
        "y\x1b[5B\n> ",
        "y\x1b]0;title\x07\n> ",
    ];
    for output in outputs {
        assert_eq!(answer("y", InputMode::Editor, output), output);
    }
}

#[test]
fn a_prompt_loses_only_the_moves_that_leave_no_trace() {
    let prompt = |drawn: &str| answer("go", InputMode::Editor, &format!("go\n{drawn}"));
    assert_eq!(prompt("\r\x1b[0K> \r\x1b[2C\r\x1b[0K> \r\x1b[2C"), "> ");
    for drawn in ["\x1b[3;1HTotal 5\x1b[20;1H> ", "Total\x1b[9C5 > ", "Loading\r\x1b[K> ", "> \x1b[D", "\x1b[2J> "] {
        assert_eq!(prompt(drawn), drawn);
    }
}

#[test]
fn only_switches_that_change_no_cell_are_taken_out() {
    let kept = |output: &str| answer("", InputMode::SilentLines, output);
    assert_eq!(kept("\x1b[?2004l\r\x1b[?25l\x1b[?1;1006ha\x1b=\x1b[6n^[[1;4R"), "a");
    assert_eq!(kept("a\x1b[?2004l\rb"), "a\rb");
    for output in ["\x1b[?1049ha", "\x1b[?7la", "\x1b[4ha", "\x1b[?25;1049ha", "\x1b[?19ha"] {
        assert_eq!(kept(output), output);
    }
}

#[test]
fn a_key_loses_only_the_echo_that_the_terminal_gives_it() {
    let after = |name: &str, mode, output: &str| {
        let key = Key::find(name).unwrap();
        BString::from(at_prompt().marked(Typed::Key(&key), mode, output.into()).answer().into_owned())
    };
    assert_eq!(after("ctrl-c", InputMode::EchoedLines, "^C^C\n"), "^C\n");
    assert_eq!(after("ctrl-c", InputMode::Editor, "^C\n"), "^C\n");
    assert_eq!(after("ctrl-d", InputMode::EchoedLines, "^D\n"), "^D\n");
}

#[test]
fn a_password_is_taken_out_however_it_was_drawn() {
    let kept = |mode, output: &str| at_prompt().marked_secret("rye", mode, output.into()).bytes;
    assert_eq!(kept(InputMode::EchoedLines, "rye\nhello\n> "), "hello\n> ");
    assert_eq!(kept(InputMode::Editor, "\r\x1b[K[rye]\nhello\n> "), "hello\n> ");
    assert_eq!(kept(InputMode::Editor, "ry"), "");
    assert_eq!(kept(InputMode::Editor, "***\nhello\n> "), "***\nhello\n> ");
}

#[test]
fn modes_are_followed_until_they_are_switched_back() {
    let mut history = History::default();
    history.add(b"\x1b[?25l\x1b[?2004h\x1b[?1000;1006h\x1b=\x1b[?7l");
    history.add(b"\x1b[?1000;1006l\x1b>\x1b[?7h");
    assert_eq!(history.modes_left(), ["the cursor is hidden", "bracketed paste is on"]);
    assert_eq!(history.modes_at_prompt(), ["the cursor is hidden"]);
    history.add(b"\x1bc");
    assert_eq!(history.modes_left(), [""; 0]);
}

fn modes_after(output: &str) -> Vec<String> {
    let mut history = History::default();
    history.add(output.as_bytes());
    history.modes_left()
}

#[test]
fn every_switch_that_is_left_out_of_the_text_counts_as_a_mode() {
    const META_KEY: u32 = 1034;
    for number in (0..8000).filter(|number| *number != META_KEY) {
        let on = format!("\x1b[?{number}h");
        let off = format!("\x1b[?{number}l");
        if Printed::plain(on.as_str()).answer().is_empty() {
            assert_ne!(modes_after(&on), modes_after(&off), "{number}");
        }
    }
}

#[test]
fn extended_keys_stay_on_until_each_request_is_taken_back() {
    for output in ["\x1b[>1u\x1b[>1u\x1b[<u", "\x1b[=1u", "\x1b[>4;2m\x1b[<u", "\x1b[>1u\x1b[>4;2m"] {
        assert_eq!(modes_after(output), ["keys are reported in an extended form"], "{output:?}");
    }
    for output in ["\x1b[>1u\x1b[>1u\x1b[<2u", "\x1b[=5u\x1b[=0u", "\x1b[>4;2m\x1b[>4m", "\x1b[>4;2m\x1b[>m"] {
        assert_eq!(modes_after(output), [""; 0], "{output:?}");
    }
}

#[test]
fn a_line_that_is_drawn_in_another_style_or_with_other_blanks_is_no_echo() {
    let is_echo =
        |line: &str, drawn: &str| printed(line, InputMode::Editor, &format!("\r> {drawn}\n> ")).echo.is_some();
    for drawn in ["\x1b[30;40mgo on\x1b[0m", "go \x1b[8mon\x1b[0m", "goon", "go  on", "g oon"] {
        assert!(!is_echo("go on", drawn), "{drawn:?}");
    }
    for drawn in ["go on  ", "    go on", "go on\x1b[38;5;8m hint\x1b[0m\x1b[5D\x1b[K"] {
        assert!(is_echo("go on", drawn), "{drawn:?}");
    }
    let wide = "word ".repeat(30);
    assert!(is_echo(&wide, &format!("{}\r\n{}", &wide[..113], &wide[113..])));
    assert!(!is_echo(&wide, &wide.replacen(' ', "", 1)));
    assert!(is_echo(&wide, "\r<rd word "));
    assert!(!is_echo(&wide, "\r<rdword "));
    assert!(!is_echo(&wide, "\r<rd \x1b[30mword\x1b[0m "));
}

#[test]
fn only_the_carriage_returns_that_a_terminal_adds_are_taken_out() {
    let recorded = |output: &str| {
        let mut printed = at_prompt().marked(Typed::Line("go"), InputMode::Editor, output.into());
        printed.undo_translation();
        printed
    };
    let translated = recorded("go\r\na\r\nb\r\r\n> ");
    assert_eq!(translated.answer().as_bstr(), "a\nb\r\n> ");
    assert!(!translated.has_bare_line_feed);
    let staircase = recorded("go\r\na\nb\r\n> ");
    assert_eq!(staircase.answer().as_bstr(), "a\nb\r\n> ");
    assert!(staircase.has_bare_line_feed);
    assert!(recorded("go\na\r\n> ").has_bare_line_feed);
    assert!(!recorded("go\n\ra\r\n> ").has_bare_line_feed);
}

#[test]
fn marks_keep_their_places_when_the_text_between_them_changes() {
    let mut printed = printed("go far", InputMode::Editor, "go far\nfar\n\r\x1b[K> \r\x1b[2C");
    printed.rewrite(|bytes| bytes.replace("far", "farther"));
    assert_eq!(printed.answer().as_bstr(), "farther\n> ");
}

/// An answer that is hard to tell from the echo of `line`.
fn awkward_answer(line: &str, random: &mut Rng) -> String {
    let pieces =
        [line, line, "\n", "\n", "\r\n", "\r", " ", "> ", "y", "3", "\x08", "\x1b[K", "\x1b[A", "\x1b[31m", "\x07"];
    let body: String = (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
    body + "\n> "
}

/// What a subject or its terminal may print as `line` is typed.
fn echo_of(line: &str, mode: InputMode, random: &mut Rng) -> String {
    match mode {
        InputMode::EchoedLines | InputMode::EchoedKeys => format!("{line}\n"),
        InputMode::SilentLines => String::new(),
        InputMode::Editor if random.bool() => format!("{line}\r\n"),
        InputMode::Editor => format!("\r\x1b[K> {line} hint\r\x1b[K> {line}\n"),
    }
}

#[test]
fn two_different_answers_never_compare_equal() {
    let mut random = Rng::with_seed(1);
    for _ in 0..3000 {
        let line = ["", "y", "3", "> ", "y y", "\t3"][random.usize(..6)];
        let mut session = || {
            let mode = MODES[random.usize(..MODES.len())];
            let said = awkward_answer(line, &mut random);
            let output = echo_of(line, mode, &mut random) + &said;
            (said, printed(line, mode, &output))
        };
        let (old_answer, old) = session();
        let (new_answer, new) = session();
        assert_eq!(old.answer().as_bstr(), old_answer, "{old:?}");
        assert_eq!(old.answer() == new.answer(), old_answer == new_answer, "{old:?} {new:?}");
    }
}

/// A subject that reads keys in silence can print what looks like an echo. Then that must be all that is lost.
#[test]
fn where_the_subject_draws_nothing_equal_answers_look_the_same() {
    let mut random = Rng::with_seed(2);
    let mut seen = std::collections::HashMap::new();
    for _ in 0..4000 {
        let line = ["", "y", "y y"][random.usize(..3)];
        let output = awkward_answer(line, &mut random);
        let printed = printed(line, InputMode::Editor, &output);
        let compared = (line, printed.echo.is_some(), printed.answer().into_owned());
        let earlier = seen.entry(compared).or_insert_with(|| output.clone());
        let [one, other] = [&*earlier, &output].map(|output| Window::after(format!("Welcome\n> {output}").as_bytes()));
        assert_eq!((one.characters(), one.cursor()), (other.characters(), other.cursor()), "{earlier:?} {output:?}");
    }
}

/// What counts of `output`, which followed `line` at the prompt of a line editor: the rows shown, and the answer.
fn edited(line: &str, output: &str) -> BString {
    let mut console = Console::default();
    console.end_exchange(b"Welcome\r\n> ");
    let mut printed = at_prompt().marked(Typed::Line(line), InputMode::Editor, output.into());
    console.mark_redraws(&mut printed, Edited::Line(line), true);
    printed.undo_translation();
    let rows = printed.drawn_line.iter().flat_map(|line| &line.rows).map(|row| format!("[{row}]"));
    format!("{}{}", rows.collect::<String>(), printed.answer().as_bstr()).into()
}

#[test]
fn how_often_an_editor_draws_does_not_count() {
    let plain =
        ["go\r\na \r\n> ", "\r> g\r> go\x1b[4D\n\ra \r\n> \x1b[2D\x1b[2C", "go\r\na \r\n> \r\n\r\n\x1b[2A\x1b[3G"];
    for output in plain {
        assert_eq!(edited("go", output), "a \n> ", "{output:?}");
    }
    let coloured = ["\x1b[32mgo\x1b[m\r\n> ", "go\r\n\x1b[A\x1b[2C\x1b[38;5;2mgo\x1b[0m\x1b[1B\x1b[1G> "];
    assert_eq!(edited("go", coloured[0]), edited("go", coloured[1]));
}

#[test]
fn whatever_an_editor_leaves_on_the_screen_or_draws_over_counts() {
    let outputs = [
        "\r> go\r\n\r> ",
        "\r> go!\r\n\r> ",
        "\r> \x1b[31mgo\x1b[m\r\n\r> ",
        "\r> go\x07\r\n\r> ",
        "\r> go\x1b]0;title\x07\r\n\r> ",
        "\r> go\x1b[31m\r\n\r> ",
        "\r> go\r\n\x1b[5m\r> ",
        "\r> go\r\n\r> \x1b[D",
        "\r> go\r\n\r> \x1b[?7l",
        "\r> go\r\n\r> \r\nbar\x1b[A\x1b[3G",
        "\r> go\r\n\r> \r\n\r\nbar\x1b[2A\x1b[3G",
        "\r> go\r\none\r\x1b[K> ",
        "\r> go\r\ntwo\r\x1b[K> ",
        "\r> go\r\n\x1b[31mred\r\n\r> ",
        "\r> go\r\n\x1b[31mred\r\n\r\x1b[m> ",
        "\x1b[A\x1b[2K\x1b[B\r> go\r\n\r> ",
    ];
    for (index, one) in outputs.iter().enumerate() {
        for other in &outputs[..index] {
            assert_ne!(edited("go", one), edited("go", other), "{one:?} and {other:?}");
        }
    }
}
