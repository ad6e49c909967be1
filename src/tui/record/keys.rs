//! The tester's keys, as a full-screen program gets them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::terminal::Key;

/// None for one that a terminal cannot send.
pub(super) fn for_subject(event: KeyEvent) -> Option<Key> {
    let mut modifiers = event.modifiers;
    let name = match event.code {
        // These control keys reach the workbench as digits.
        KeyCode::Char(digit @ '4'..='7') if modifiers.contains(KeyModifiers::CONTROL) => {
            ["\\", "]", "^", "_"][usize::from(digit as u8 - b'4')].to_owned()
        }
        KeyCode::Char(character) => {
            modifiers -= KeyModifiers::SHIFT;
            if character == ' ' && !modifiers.is_empty() { "Space".to_owned() } else { character.to_string() }
        }
        KeyCode::BackTab => {
            modifiers |= KeyModifiers::SHIFT;
            "Tab".to_owned()
        }
        KeyCode::Enter => "CR".to_owned(),
        KeyCode::Backspace => "BS".to_owned(),
        KeyCode::Delete => "Del".to_owned(),
        KeyCode::PageUp => "PageUp".to_owned(),
        KeyCode::PageDown => "PageDown".to_owned(),
        code => code.to_string(),
    };
    let prefixes = [(KeyModifiers::CONTROL, "C-"), (KeyModifiers::ALT, "M-"), (KeyModifiers::SHIFT, "S-")];
    let prefix: String =
        prefixes.iter().filter(|(modifier, _)| modifiers.contains(*modifier)).map(|(_, it)| *it).collect();
    Key::written_as(&(prefix + &name))
}

/// The key that types a character of pasted text.
pub(super) fn for_character(character: char) -> Option<Key> {
    for_subject(KeyEvent::from(match character {
        '\r' | '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        character => KeyCode::Char(character),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_written_as_vim_writes_them() {
        let written = |code, modifiers| for_subject(KeyEvent::new(code, modifiers)).unwrap().in_notation();
        assert_eq!(written(KeyCode::Char('G'), KeyModifiers::SHIFT), "G");
        assert_eq!(written(KeyCode::Char('<'), KeyModifiers::NONE), "<lt>");
        assert_eq!(written(KeyCode::Esc, KeyModifiers::NONE), "<Esc>");
        assert_eq!(written(KeyCode::F(5), KeyModifiers::NONE), "<F5>");
        assert_eq!(written(KeyCode::Left, KeyModifiers::CONTROL), "<C-Left>");
        assert_eq!(written(KeyCode::Char('4'), KeyModifiers::CONTROL), "<C-\\>");
        assert_eq!(written(KeyCode::BackTab, KeyModifiers::SHIFT), "<S-Tab>");
    }
}
