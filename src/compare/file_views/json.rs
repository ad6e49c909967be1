//! JSON with one value a line.

pub(super) fn is_valid(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}

/// Each byte of valid JSON, and whether it stands outside the strings. A string's opening quote does.
fn bytes_outside_strings(json: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let mut is_in_string = false;
    let mut is_escaped = false;
    json.iter().map(move |&byte| {
        let is_outside = !is_in_string;
        if byte == b'"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = !is_escaped && byte == b'\\';
        (byte, is_outside)
    })
}

/// Lays valid JSON out afresh. Parsing it into values would round its numbers and drop repeated keys.
pub(super) fn indented(json: &[u8]) -> Vec<u8> {
    const DEEPEST_INDENT: usize = 40;
    let new_line = |text: &mut Vec<u8>, depth: usize| {
        text.push(b'\n');
        text.extend(std::iter::repeat_n(b' ', 2 * depth.min(DEEPEST_INDENT)));
    };
    let mut text = Vec::with_capacity(json.len() * 2);
    let mut depth = 0;
    for (byte, is_outside) in bytes_outside_strings(json) {
        match byte {
            _ if !is_outside => text.push(byte),
            _ if byte.is_ascii_whitespace() => {}
            b'{' | b'[' | b',' => {
                depth += usize::from(byte != b',');
                text.push(byte);
                new_line(&mut text, depth);
            }
            b'}' | b']' => {
                depth -= 1;
                new_line(&mut text, depth);
                text.push(byte);
            }
            b':' => text.extend(b": "),
            _ => text.push(byte),
        }
    }
    text.push(b'\n');
    text
}

/// The brackets, commas, colons and white space of valid JSON, without its values.
pub(super) fn layout(json: &[u8]) -> Vec<u8> {
    let outside = bytes_outside_strings(json).filter(|(_, is_outside)| *is_outside).map(|(byte, _)| byte);
    outside.filter(|byte| byte.is_ascii_whitespace() || b"{}[],:".contains(byte)).collect()
}

/// Whether two layouts hold the same structure, with other white space.
pub(super) fn is_respaced(one: &[u8], other: &[u8]) -> bool {
    let is_mark = |byte: &&u8| !byte.is_ascii_whitespace();
    one != other && one.iter().filter(is_mark).eq(other.iter().filter(is_mark))
}
