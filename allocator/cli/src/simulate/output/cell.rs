//! One cell of a table, on the terminal or in the report.

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub(super) text: String,
    /// The number that the report sorts it by. Without one, it sorts by its text.
    pub(super) key: Option<f64>,
}

impl Cell {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            key: None,
        }
    }

    pub(super) fn figure(text: String, key: f64) -> Self {
        Self {
            text,
            key: Some(key),
        }
    }

    pub(super) fn count(number: usize) -> Self {
        Self::figure(super::format::count(number), number as f64)
    }

    /// A figure as `show` writes it, or a dash if there is none.
    pub(super) fn of(value: Option<f64>, show: impl FnOnce(f64) -> String) -> Self {
        value.map_or_else(|| Self::text("-"), |it| Self::figure(show(it), it))
    }

    /// Joins this cell and `after`, as in `3 h → 2 h`. The result sorts by the change.
    pub(super) fn then(self, after: Self) -> Self {
        let key = self.key.zip(after.key).map(|(from, to)| to - from);
        let text = if self.text == after.text {
            self.text
        } else {
            format!("{} → {}", self.text, after.text)
        };
        Self { text, key }
    }
}
