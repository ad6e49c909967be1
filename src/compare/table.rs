//! Finding tables in text, so that a cell can be named by its column.

use std::ops::Range;

use bstr::ByteSlice;

use super::render::INPUT_MARK;
use super::tokens::{is_word, tokens};

/// What may stand between cells, apart from spaces.
const SEPARATORS: [&str; 5] = ["│", "|", "\t", ",", ";"];
/// With single spaces between cells, so many columns are a table even if no cell is a number.
const WIDE: usize = 8;

/// The tables of one text, in order.
#[derive(Clone, Debug, Default)]
pub struct Tables(Vec<Table>);

#[derive(Clone, Debug)]
pub struct Table {
    /// The bytes of the line that names the columns, with its line end.
    pub header: Range<usize>,
    /// Where its last row ends.
    pub end: usize,
    /// `None` for spaces.
    separator: Option<&'static str>,
    /// The header's cells, as bytes of that line.
    columns: Vec<Range<usize>>,
}

impl Tables {
    pub fn of(text: &[u8]) -> Self {
        let mut tables = Vec::new();
        let mut open: Option<Table> = None;
        let mut is_ruled = false;
        let mut offset = 0;
        for line in text.lines_with_terminator() {
            let bytes = offset..offset + line.len();
            offset = bytes.end;
            if is_rule(line) {
                is_ruled = true;
                continue;
            }
            match &mut open {
                Some(table) if table.takes(text, line, is_ruled) => table.end = bytes.end,
                _ => {
                    tables.extend(open.take().filter(Table::has_rows));
                    open = Table::headed_by(line, bytes);
                }
            }
            is_ruled = false;
        }
        tables.extend(open.filter(Table::has_rows));
        Self(tables)
    }

    pub fn all(&self) -> impl Iterator<Item = &Table> {
        self.0.iter()
    }

    /// The table whose header or rows hold the byte at `offset`.
    pub fn at(&self, offset: usize) -> Option<&Table> {
        let table = self.0.get(self.0.partition_point(|table| table.end <= offset))?;
        (table.header.start <= offset).then_some(table)
    }
}

impl Table {
    fn headed_by(line: &[u8], bytes: Range<usize>) -> Option<Self> {
        let is_prose = line.contains_str(", ") || line.contains_str("; ");
        if is_prose || line.starts_with_str(INPUT_MARK) || line.contains_str("‹") {
            return None;
        }
        let separator = SEPARATORS.into_iter().find(|mark| line.contains_str(mark));
        let columns = cells(line, separator);
        let names = columns.iter().filter(|cell| is_name(&line[(*cell).clone()])).count();
        let fewest = if separator.is_some() { 2 } else { 3 };
        let is_header = names >= fewest && 5 * names >= 4 * columns.len();
        is_header.then_some(Self { end: bytes.end, header: bytes, separator, columns })
    }

    fn has_rows(&self) -> bool {
        self.end > self.header.end
    }

    /// Whether `line` is its next row. `is_ruled` if a rule stands above that.
    fn takes(&self, text: &[u8], line: &[u8], is_ruled: bool) -> bool {
        let cells = cells(line, self.separator);
        let numbers = cells.iter().filter(|cell| is_numeric(&line[(*cell).clone()])).count();
        let has_as_many = cells.len() == self.columns.len();
        let is_padded = |line: &[u8]| line.trim_ascii().contains_str("  ");
        let is_aligned = self.separator.is_none()
            && is_padded(&text[self.header.clone()])
            && is_padded(line)
            && 3 * cells.len() >= self.columns.len();
        if self.has_rows() || is_ruled {
            return has_as_many || (is_aligned && numbers > 0);
        }
        match self.separator {
            Some(_) => has_as_many && numbers > 0,
            None => (has_as_many && (3 * numbers >= cells.len() || cells.len() >= WIDE)) || (is_aligned && numbers > 1),
        }
    }

    /// The cells of one of its lines, as bytes of that line.
    pub fn cells(&self, line: &[u8]) -> Vec<Range<usize>> {
        cells(line, self.separator)
    }

    pub fn column_names<'a>(&self, text: &'a [u8]) -> Vec<&'a [u8]> {
        let header = &text[self.header.clone()];
        self.columns.iter().map(|column| &header[column.clone()]).collect()
    }

    /// The name of the column that holds the byte at `offset` of `row`. `text` is that of the table.
    pub fn column_of<'a>(&self, text: &'a [u8], row: &[u8], offset: usize) -> Option<&'a [u8]> {
        let header = &text[self.header.clone()];
        let cells = self.cells(row);
        let index = cells.iter().position(|cell| offset <= cell.end)?;
        if cells.len() == self.columns.len() {
            return Some(&header[self.columns[index].clone()]);
        }
        // Where cells are blank, or hold spaces, the name is the one that stands above.
        let cell = &cells[index];
        let overlap = |column: &&Range<usize>| column.end.min(cell.end).saturating_sub(column.start.max(cell.start));
        let above = self.columns.iter().max_by_key(overlap).filter(|column| overlap(column) > 0)?;
        Some(&header[above.clone()])
    }
}

/// Whether the line is drawn with marks alone, one of them repeated.
pub(super) fn is_rule(line: &[u8]) -> bool {
    let solid = || tokens(line).map(|token| &line[token]).filter(|token| !token.trim_ascii().is_empty());
    if solid().any(is_word) {
        return false;
    }
    let marks: Vec<_> = solid().take(64).collect();
    // These two point at a place in the line above.
    let is_pointer = marks.iter().all(|mark| matches!(*mark, b"^" | b"~"));
    !is_pointer && marks.windows(3).any(|run| run[0] == run[1] && run[1] == run[2])
}

fn is_name(cell: &[u8]) -> bool {
    let first = cell.chars().find(|character| character.is_alphanumeric());
    let is_code = cell.find_byteset(b"=';{").is_some();
    first.is_some_and(char::is_alphabetic) && !cell.ends_with(b":") && !is_code
}

fn is_numeric(cell: &[u8]) -> bool {
    cell.iter().find(|byte| byte.is_ascii_alphanumeric()).is_some_and(u8::is_ascii_digit)
}

fn cells(line: &[u8], separator: Option<&str>) -> Vec<Range<usize>> {
    let line = line.trim_end_with(|character| matches!(character, '\n' | '\r'));
    let mark = separator.unwrap_or(" ").as_bytes();
    let mut cells = Vec::new();
    let mut start = 0;
    while start <= line.len() {
        let length = cell_length(&line[start..], mark);
        let cell = &line[start..start + length];
        let indent = cell.len() - cell.trim_ascii_start().len();
        let is_at_edge = start == 0 || start + length == line.len();
        let is_border = separator.is_none() || (is_at_edge && matches!(separator, Some("│" | "|")));
        if indent < cell.len() || !is_border {
            cells.push(start + indent..start + indent + cell.trim_ascii().len());
        }
        start += length + mark.len();
    }
    cells
}

/// A cell that starts with a quote, a bracket or a placeholder goes on to its end.
fn cell_length(rest: &[u8], mark: &[u8]) -> usize {
    let closing = match rest.first() {
        Some(b'"') => rest[1..].find_byte(b'"'),
        Some(b'(') => rest[1..].find_byte(b')'),
        _ if rest.starts_with_str("‹") => rest[1..].find("›"),
        _ => None,
    };
    let enclosed = closing.map_or(0, |offset| offset + 2);
    let after = &rest[enclosed..];
    let length = if let [byte] = mark { after.find_byte(*byte) } else { after.find(mark) };
    length.map_or(rest.len(), |length| enclosed + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column_of(text: &str, cell: &str) -> Option<String> {
        let offset = text.find(cell).unwrap();
        let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let row = text[start..].lines().next().unwrap();
        let name =
            Tables::of(text.as_bytes()).at(offset)?.column_of(text.as_bytes(), row.as_bytes(), offset - start)?;
        Some(name.to_str_lossy().into_owned())
    }

    #[test]
    fn a_cell_is_named_by_its_column_however_the_table_is_drawn() {
        let tables = [
            "stock\nid flags name price\n1 (new dry) \"wild rice\" 4\n2 () \"rye\" 77\n",
            "id,name,price\n1,\"oats, rolled\",77\n",
            "┌──────┬───────┐\n│ name │ price │\n├──────┼───────┤\n│ rye  │ 77    │\n└──────┴───────┘\n",
            "STOCK\n  name      kg  sacks  price\nwild rice    3            77\n",
        ];
        for table in tables {
            assert_eq!(column_of(table, "77").as_deref(), Some("price"), "{table}");
        }
    }

    #[test]
    fn prose_is_no_table() {
        assert_eq!(column_of("The mill is open\nIt ground 77 sacks\n", "77"), None);
        assert_eq!(column_of("Well, it works\nToday, 77 times\n", "77"), None);
        assert_eq!(column_of("put VALUES('a',X'b');\nput VALUES('c',77);\n", "77"), None);
    }
}
