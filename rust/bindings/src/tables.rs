//! Splits delimited text into numbers and words, in parallel. What the cells mean is decided in Python.

use std::collections::{HashMap, HashSet};

use ancestral_core::{Control, Result};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::runtime::Job;

/// Bytes that one task reads, give or take a row.
const PIECE: usize = 1 << 18;

/// How the cells of a file are written.
#[derive(FromPyObject)]
struct Dialect {
    /// A space stands for any run of spaces.
    separator: char,
    decimal: char,
    /// The cells that stand for a missing value.
    missing: HashSet<String>,
}

/// Rows of any lengths, laid end to end.
#[derive(Default)]
struct Rows {
    /// Each cell's number; NaN for a word or a missing value.
    values: Vec<f64>,
    /// Each row's number of cells, and the line on which it ends.
    lengths: Vec<i64>,
    lines: Vec<i64>,
    /// Each row's first cell as written, and a NUL after it.
    first: String,
    /// The places in `values` that hold a word, and the word's place in `words`.
    places: Vec<i64>,
    codes: Vec<i64>,
    words: Vec<String>,
    /// How many line ends the text has.
    line_ends: i64,
}

/// The reader leaves the quotes on a cell that follows a space.
fn trimmed(cell: &str) -> &str {
    let bare = cell.trim();
    let inner = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| cell.starts_with(' ')).unwrap_or(bare)
}

/// A cell's value if it is a number with this decimal mark. `nan` and `inf` count, and so does a typographic minus.
#[pyfunction]
#[inline]
fn number(cell: &str, decimal: char) -> Option<f64> {
    let plain = match decimal {
        '.' => cell.parse().ok(),
        _ if cell.contains('.') => None,
        mark => cell.replace(mark, ".").parse().ok(),
    };
    let negative = || number(cell.strip_prefix('\u{2212}').filter(|size| size.is_ascii())?, decimal);
    plain.or_else(|| negative().map(|size| -size))
}

impl Dialect {
    #[inline]
    fn cells<'a>(&self, record: &'a csv::StringRecord) -> impl Iterator<Item = &'a str> {
        let spaced = self.separator == ' ';
        record.iter().filter(move |cell| !(spaced && cell.is_empty())).map(|cell| match cell.as_bytes() {
            [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
            _ => trimmed(cell),
        })
    }

    /// Reads the rows that are not empty. Each loses up to `margin` empty cells at its start, and then the empty
    /// cells past the first `width`.
    fn read(&self, text: &str, width: usize, margin: usize, control: &Control) -> Result<Rows> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.separator as u8)
            .from_reader(text.as_bytes());
        let (mut rows, mut record) = (Rows::default(), csv::StringRecord::new());
        rows.values.reserve(count(text, self.separator as u8) + count(text, b'\n') + 1);
        let mut codes: HashMap<String, i64> = HashMap::new();
        while reader.read_record(&mut record).expect("valid text split at ASCII bytes is valid text") {
            control.check()?;
            let Some(indent) = self.cells(&record).position(|cell| !cell.is_empty()) else { continue };
            let cells = || self.cells(&record).skip(indent.min(margin));
            let (start, mut length) = (rows.values.len(), 0);
            for (column, cell) in cells().enumerate() {
                let value = number(cell, self.decimal);
                if value.is_none() && !self.missing.contains(cell) {
                    rows.places.push(rows.values.len() as i64);
                    rows.codes.push(codes.get(cell).copied().unwrap_or_else(|| {
                        let code = rows.words.len() as i64;
                        codes.insert(cell.into(), code);
                        rows.words.push(cell.into());
                        code
                    }));
                }
                rows.values.push(value.unwrap_or(f64::NAN));
                if column < width || !cell.is_empty() {
                    length = column + 1;
                }
            }
            rows.values.truncate(start + length);
            rows.lengths.push(length as i64);
            rows.first.extend(cells().take(1).chain(["\0"]));
            let end = reader.position();
            let ended = text.as_bytes()[end.byte() as usize - 1] == b'\n';
            rows.lines.push(end.line() as i64 - i64::from(ended));
        }
        rows.line_ends = reader.position().line() as i64 - 1;
        control.advance(text.len())?;
        Ok(rows)
    }
}

impl Rows {
    /// Takes on all of `next` but its values, which start at the place `cells`.
    fn append(&mut self, next: &Rows, cells: i64) {
        let (words, lines) = (self.words.len() as i64, self.line_ends);
        self.lengths.extend(&next.lengths);
        self.lines.extend(next.lines.iter().map(|line| line + lines));
        self.first.push_str(&next.first);
        self.places.extend(next.places.iter().map(|place| place + cells));
        self.codes.extend(next.codes.iter().map(|code| code + words));
        self.words.extend_from_slice(&next.words);
        self.line_ends += next.line_ends;
    }
}

/// The parts' values end to end. They are copied in parallel, since fresh memory is slow to touch.
fn gathered(parts: &[Rows]) -> Vec<f64> {
    let mut values = vec![0.0; parts.iter().map(|part| part.values.len()).sum()];
    let mut rest = values.as_mut_slice();
    let places: Vec<_> = parts.iter().filter_map(|part| rest.split_off_mut(..part.values.len())).collect();
    places.into_par_iter().zip(parts).for_each(|(place, part)| place.copy_from_slice(&part.values));
    values
}

/// Cuts the text at line ends that are outside quotes.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (mut end, mut least, mut quotes) = (0, PIECE, 0);
        while end < text.len() && (end == 0 || quotes % 2 == 1) {
            let rest = &text.as_bytes()[end..];
            let step =
                rest.iter().skip(least).position(|&b| b == b'\n').map_or(rest.len(), |at| least + at + 1);
            quotes += count(&text[end..end + step], b'"');
            (end, least) = (end + step, 0);
        }
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

/// Counts in blocks that a byte can total, which compiles to vector instructions.
fn count(text: &str, byte: u8) -> usize {
    let in_block = |block: &[u8]| block.iter().map(|&b| u8::from(b == byte)).sum::<u8>();
    text.as_bytes().chunks(224).map(in_block).map(usize::from).sum()
}

type Integers<'py> = Bound<'py, PyArray1<i64>>;

#[derive(IntoPyObject)]
struct Cells<'py>(
    Bound<'py, PyArray1<f64>>,
    Integers<'py>,
    Integers<'py>,
    String,
    Integers<'py>,
    Integers<'py>,
    Vec<String>,
);

/// The fields of `Rows` for the text after its first `skip` lines.
#[pyfunction]
fn split<'py>(
    job: Job<'py>,
    text: &str,
    skip: usize,
    dialect: Dialect,
    width: usize,
    margin: usize,
) -> PyResult<Cells<'py>> {
    let rows = job.run(|control| {
        let body = &text[text.split_inclusive('\n').take(skip).map(str::len).sum()..];
        control.begin("reading", body.len());
        let pieces = pieces(body);
        let separators: usize = pieces.par_iter().map(|piece| count(piece, dialect.separator as u8)).sum();
        control.afford(16.0 * separators as f64, "the table", "read a part of it, or save it as .npy")?;
        let parts: Vec<Rows> = pieces
            .par_iter()
            .map(|piece| dialect.read(piece, width, margin, control))
            .collect::<Result<_>>()?;
        let values = gathered(&parts);
        let mut rows = Rows { values, line_ends: skip as i64, ..Rows::default() };
        let mut cells = 0;
        for part in parts {
            control.check()?;
            rows.append(&part, cells);
            cells += part.values.len() as i64;
        }
        Ok(rows)
    })?;
    let py = job.labels.py();
    let [lengths, lines, places, codes] =
        [rows.lengths, rows.lines, rows.places, rows.codes].map(|numbers| numbers.into_pyarray(py));
    Ok(Cells(rows.values.into_pyarray(py), lengths, lines, rows.first, places, codes, rows.words))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(number, module)?)?;
    module.add_function(wrap_pyfunction!(split, module)?)
}
