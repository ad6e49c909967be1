//! Which outputs leave equal screens.

use super::Emulator;
use crate::terminal::{Screen, Size};

fn after(output: &str) -> Screen {
    let mut emulator = Emulator::new(Size { columns: 20, rows: 4 });
    emulator.show(output.as_bytes());
    emulator.screen()
}

#[test]
fn screens_that_look_alike_are_equal() {
    let alike = [
        ["a       b", "a\tb"],
        ["\x1b[31ma b", "\x1b[38;5;1ma\x1b[0;1;32m \x1b[0;31mb"],
        ["\x1b(0lqk\x1b(B", "┌─┐"],
        ["ac\x1b[D\x1b[4hb", "abc\x1b[D"],
        ["\x1b[44m\x1b[K", "\x1b[7;34m                    \r"],
        ["\x1b[8m日x\x1b[m", "   "],
        ["\x1b[?25la\x1b[3;3H", "a\x1b[?25l"],
        ["total=7 more\x1b[8G\x1b[80P", "total=7"],
        ["one\r\ntwo\x1b[1J", "\n   "],
        ["a\x1b[?47hb\x1b[?47l\x1b[1;2H", "a"],
        ["x\x1b[5003b", &"x".repeat(5004)],
        ["\x1b[31m\x1b[!pa", "a"],
        ["\x1b[?5h\x1bca", "a"],
        ["\x1b[5m\x1b[25ma\x1b[5;0mb", "ab"],
        ["\x1b[7;31;42ma", "\x1b[32;41ma"],
        ["\x1b[1m\x1b[21ma", "\x1b[1;4:2ma"],
        ["\x1b[?2026hab\x1b[?2026l", "ab"],
    ];
    for [one, other] in alike {
        assert_eq!(after(one), after(other), "{one:?}");
    }
}

#[test]
fn whatever_a_person_would_notice_makes_screens_unequal() {
    let outputs = [
        "a b",
        "a b\x1b[D",
        "a b\x1b[?25l",
        "a b\x1b[6 q",
        "a b\x07",
        "a b\x1b]2;title\x07",
        "a b\x1b[?5h",
        "a\u{301} b",
        "\x1b[1ma b",
        "\x1b[9ma b",
        "\x1b[5ma b",
        "\x1b[5ma\x1b[m b",
        "\x1b[53ma b",
        "a b\x1b]11;#ff0000\x07",
        "a b\x1b]4;1;#ff0000\x07",
        "\x1b]8;;file:one\x07a b",
        "\x1b]8;;file:two\x07a b",
        "\x1b[38;5;5ma b",
        "\x1b[4ma b",
        "\x1b[4:3ma b",
        "\x1b[4;58;5;1ma b",
        "a\x1b[4m \x1b[mb",
        "a\x1b[41m \x1b[mb",
    ];
    for (index, one) in outputs.iter().enumerate() {
        for other in &outputs[..index] {
            assert_ne!(after(one), after(other), "{one:?} and {other:?}");
        }
    }
}

#[test]
fn output_may_be_cut_anywhere() {
    let output = "é\x1b[5;31mab\x1b[1G\x1b[80P日\x1b[?47hc";
    let mut emulator = Emulator::new(Size { columns: 20, rows: 4 });
    for byte in output.bytes() {
        emulator.show(&[byte]);
    }
    assert_eq!(emulator.screen(), after(output));
}

#[test]
fn a_wide_character_is_blanked_when_half_of_it_is_overwritten() {
    let row = &after("a日本b").rows[0];
    assert_eq!(row.overwritten(2..4, "##").text(), "a ## b");
    assert_eq!(row.overwritten(8..9, "#").text(), "a日本b  #");
}

#[test]
fn questions_inside_an_update_are_answered_at_once() {
    let mut emulator = Emulator::new(Size::default());
    emulator.show(b"\x1b[?2026hab\x1b[6n");
    assert!(emulator.is_in_update());
    assert_eq!(emulator.take_answers(), b"\x1b[1;3R");
}
