//! A set of indices that empties in constant time, for many small searches of one large graph.

pub struct Visited {
    /// An index is in the set when its stamp is the current one.
    stamps: Vec<u32>,
    current: u32,
}

impl Visited {
    pub fn new(size: usize) -> Self {
        Self { stamps: vec![0; size], current: 1 }
    }

    pub fn clear(&mut self) {
        if self.current == u32::MAX {
            self.stamps.fill(0);
            self.current = 0;
        }
        self.current += 1;
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.stamps[index] == self.current
    }

    /// Whether the index is new.
    #[inline]
    pub fn insert(&mut self, index: usize) -> bool {
        std::mem::replace(&mut self.stamps[index], self.current) != self.current
    }
}
