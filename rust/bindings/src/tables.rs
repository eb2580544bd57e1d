//! Splits delimited text into numbers and words, in parallel. What the cells mean is decided in Python.

use std::collections::HashMap;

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
    missing: Vec<String>,
}

/// Rows of any lengths, laid end to end.
#[derive(Default)]
struct Rows {
    /// Each cell's number; NaN for a word or a missing value.
    values: Vec<f64>,
    /// Each row's number of cells, and the line on which it ends.
    lengths: Vec<i64>,
    lines: Vec<i64>,
    /// Each row's first cell, as written.
    first: Vec<String>,
    /// The places in `values` that hold a word, and the word's place in `words`.
    places: Vec<i64>,
    codes: Vec<i64>,
    words: Vec<String>,
    /// How many line ends the text has.
    line_ends: i64,
}

impl Dialect {
    fn number(&self, cell: &str) -> Option<f64> {
        if let Some(size) = cell.strip_prefix('\u{2212}').filter(|rest| rest.is_ascii()) {
            return self.number(size).map(|size| -size);
        }
        match self.decimal {
            '.' => cell.parse().ok(),
            _ if cell.contains('.') => None,
            mark => cell.replace(mark, ".").parse().ok(),
        }
    }

    fn cells<'a>(&self, record: &'a csv::StringRecord) -> impl Iterator<Item = &'a str> {
        let spaced = self.separator == ' ';
        record.iter().filter(move |cell| !(spaced && cell.is_empty())).map(|cell| {
            // The reader leaves the quotes on a cell that follows a space.
            let bare = cell.trim();
            let inner = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            inner.filter(|_| cell.starts_with(' ')).unwrap_or(bare)
        })
    }

    /// Empty rows and comments hold no data. `#1,0.5` and `#N/A,0.5` are not comments.
    fn holds_data(&self, record: &csv::StringRecord) -> bool {
        let Some(first) = self.cells(record).next() else { return false };
        let comment = first == "#"
            || first.starts_with("# ")
            || first.starts_with("//")
            || (first.starts_with(['#', '!']) && self.cells(record).all(|cell| self.number(cell).is_none()));
        !comment && self.cells(record).any(|cell| !cell.is_empty())
    }

    /// Reads whole rows. Empty cells past the first `width` are dropped.
    fn read(&self, text: &str, width: usize, control: &Control) -> Result<Rows> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.separator as u8)
            .from_reader(text.as_bytes());
        let (mut rows, mut record) = (Rows::default(), csv::StringRecord::new());
        let mut codes: HashMap<String, i64> = HashMap::new();
        while reader.read_record(&mut record).expect("valid text split at ASCII bytes is valid text") {
            control.check()?;
            if !self.holds_data(&record) {
                continue;
            }
            let (start, mut length) = (rows.values.len(), 0);
            for (column, cell) in self.cells(&record).enumerate() {
                let number = self.number(cell);
                if number.is_none() && !self.missing.iter().any(|mark| mark == cell) {
                    rows.places.push(rows.values.len() as i64);
                    rows.codes.push(codes.get(cell).copied().unwrap_or_else(|| {
                        let code = rows.words.len() as i64;
                        codes.insert(cell.into(), code);
                        rows.words.push(cell.into());
                        code
                    }));
                }
                rows.values.push(number.unwrap_or(f64::NAN));
                if column < width || !cell.is_empty() {
                    length = column + 1;
                }
            }
            rows.values.truncate(start + length);
            rows.lengths.push(length as i64);
            rows.first.extend(self.cells(&record).next().map(String::from));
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
    fn append(&mut self, next: Rows) {
        let (cells, words, lines) = (self.values.len() as i64, self.words.len() as i64, self.line_ends);
        self.values.extend(next.values);
        self.lengths.extend(next.lengths);
        self.lines.extend(next.lines.iter().map(|line| line + lines));
        self.first.extend(next.first);
        self.places.extend(next.places.iter().map(|place| place + cells));
        self.codes.extend(next.codes.iter().map(|code| code + words));
        self.words.extend(next.words);
        self.line_ends += next.line_ends;
    }
}

/// Cuts the text at line ends that are outside quotes.
fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut end, mut quoted) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        end += line.len();
        quoted ^= line.matches('"').count() % 2 == 1;
        if (end - start >= PIECE && !quoted) || end == text.len() {
            pieces.push(&text[start..end]);
            start = end;
        }
    }
    pieces
}

type Integers<'py> = Bound<'py, PyArray1<i64>>;

#[derive(IntoPyObject)]
struct Cells<'py>(
    Bound<'py, PyArray1<f64>>,
    Integers<'py>,
    Integers<'py>,
    Vec<String>,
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
) -> PyResult<Cells<'py>> {
    let rows = job.run(|control| {
        let body = &text[text.split_inclusive('\n').take(skip).map(str::len).sum()..];
        control.begin("reading", body.len());
        let pieces = pieces(body);
        let separator = dialect.separator as u8;
        let separators: usize =
            pieces.par_iter().map(|p| p.bytes().filter(|&b| b == separator).count()).sum();
        control.afford(16.0 * separators as f64, "the table", "read a part of it, or save it as .npy")?;
        let parts: Vec<Rows> =
            pieces.par_iter().map(|piece| dialect.read(piece, width, control)).collect::<Result<_>>()?;
        let values = Vec::with_capacity(parts.iter().map(|part| part.values.len()).sum());
        let mut rows = Rows { values, line_ends: skip as i64, ..Rows::default() };
        for part in parts {
            control.check()?;
            rows.append(part);
        }
        Ok(rows)
    })?;
    let py = job.labels.py();
    let [lengths, lines, places, codes] =
        [rows.lengths, rows.lines, rows.places, rows.codes].map(|numbers| numbers.into_pyarray(py));
    Ok(Cells(rows.values.into_pyarray(py), lengths, lines, rows.first, places, codes, rows.words))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split, module)?)
}
