//! Ancestry, and the conditions that make a graph ancestral.

use fixedbitset::FixedBitSet;

use super::{Graph, Lineage, Link, Mark};
use crate::{Control, Error, Result, Vertex};

impl Graph {
    /// The `starts` and every vertex that can be reached from them along links that `follow` accepts.
    pub fn reach(
        &self,
        starts: impl IntoIterator<Item = Vertex>,
        follow: impl Fn(Link) -> bool,
    ) -> FixedBitSet {
        let mut seen = FixedBitSet::with_capacity(self.vertex_count());
        let mut stack: Vec<Vertex> = starts.into_iter().filter(|&v| !seen.put(v)).collect();
        while let Some(v) = stack.pop() {
            stack.extend(self.linked(v, &follow).filter(|&w| !seen.put(w)));
        }
        seen
    }

    /// The vertices as a bit set.
    pub fn set_of(&self, vertices: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.vertex_count());
        set.extend(vertices);
        set
    }

    /// A vertex is its own ancestor, descendant and anterior.
    pub fn ancestors(&self, of: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        self.reach(of, Link::is_parent)
    }

    pub fn descendants(&self, of: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        self.reach(of, Link::is_child)
    }

    /// The vertices with a path into `of` on which every edge is undirected or points towards `of`.
    pub fn anterior(&self, of: impl IntoIterator<Item = Vertex>) -> FixedBitSet {
        self.reach(of, Link::is_anterior)
    }

    /// The connected components under the symmetric relation `follow`, each sorted, by first vertex.
    pub fn components(&self, follow: impl Fn(Link) -> bool) -> Vec<Vec<Vertex>> {
        let mut components: Vec<Vec<Vertex>> = Vec::new();
        for (v, number) in self.component_numbers(follow).into_iter().enumerate() {
            match components.get_mut(number) {
                Some(members) => members.push(v),
                None => components.push(vec![v]),
            }
        }
        components
    }

    /// The number of each vertex's component in `components(follow)`.
    pub fn component_numbers(&self, follow: impl Fn(Link) -> bool) -> Vec<usize> {
        const UNSEEN: usize = usize::MAX;
        let (mut numbers, mut count, mut stack) = (vec![UNSEEN; self.vertex_count()], 0, Vec::new());
        for root in self.vertices() {
            if numbers[root] != UNSEEN {
                continue;
            }
            stack.push(root);
            while let Some(v) = stack.pop() {
                if std::mem::replace(&mut numbers[v], count) == UNSEEN {
                    stack.extend(self.linked(v, &follow).filter(|&w| numbers[w] == UNSEEN));
                }
            }
            count += 1;
        }
        numbers
    }

    /// The components under bidirected edges.
    pub fn districts(&self) -> Vec<Vec<Vertex>> {
        self.components(Link::is_spouse)
    }

    /// The vertices with parents before children. A directed cycle is an error.
    pub fn topological_order(&self) -> Result<Vec<Vertex>> {
        let mut waiting: Vec<usize> = self.vertices().map(|v| self.parents(v).count()).collect();
        let mut order: Vec<Vertex> = self.vertices().filter(|&v| waiting[v] == 0).collect();
        let mut next = 0;
        while let Some(&v) = order.get(next) {
            for child in self.children(v) {
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    order.push(child);
                }
            }
            next += 1;
        }
        match waiting.iter().position(|&count| count > 0) {
            None => Ok(order),
            Some(start) => Err(Error::graph(
                "there is a directed cycle through {all}; remove or turn one of its edges",
                self.cycle_above(start, |v| waiting[v] > 0),
            )),
        }
    }

    /// Fails unless the graph is ancestral: no circles, no directed cycle, no arrowhead at a vertex with an
    /// undirected edge, and no bidirected edge between a vertex and its ancestor.
    pub fn check_ancestral(&self, control: &Control) -> Result<()> {
        self.check_no_circles()?;
        self.check_marks_ancestral(control)
    }

    /// The conditions of `check_ancestral` on the marks that are not circles.
    pub fn check_marks_ancestral(&self, control: &Control) -> Result<()> {
        self.check_undirected_part()?;
        let mut lineage = Lineage::new(self)?;
        for b in self.vertices() {
            control.check()?;
            if let Some(a) =
                self.linked(b, |link| link.far == Mark::Arrow).find(|&a| lineage.is_ancestor(a, b))
            {
                let text = "the graph is not ancestral: the edge between {0} and {1} has an arrowhead at {0}, \
                            which is an ancestor of {1}; give a common cause a latent vertex of its own";
                return Err(Error::graph(text, [a, b]));
            }
        }
        Ok(())
    }

    pub fn check_no_circles(&self) -> Result<()> {
        let text = "the edge between {0} and {1} has a circle, and a MAG has none; use representative()";
        let circled = self.edges().find(|edge| edge.at_a == Mark::Circle || edge.at_b == Mark::Circle);
        circled.map_or(Ok(()), |edge| Err(Error::graph(text, [edge.a, edge.b])))
    }

    /// Fails if an arrowhead meets an undirected edge.
    pub fn check_undirected_part(&self) -> Result<()> {
        for v in self.vertices() {
            if let Some(neighbor) = self.neighbors(v).next()
                && let Some(other) = self.linked(v, |link| link.near == Mark::Arrow).next()
            {
                let text = "the graph is not ancestral: {0} has the undirected edge {0} -- {1} and an \
                            arrowhead from {2}; change one of the two";
                return Err(Error::graph(text, [v, neighbor, other]));
            }
        }
        Ok(())
    }

    /// A directed cycle among the `stuck` vertices, each of which has a stuck parent.
    fn cycle_above(&self, start: Vertex, stuck: impl Fn(Vertex) -> bool) -> Vec<Vertex> {
        let mut seen = FixedBitSet::with_capacity(self.vertex_count());
        let (mut walk, mut v) = (Vec::new(), start);
        while !seen.put(v) {
            walk.push(v);
            v = self.parents(v).find(|&parent| stuck(parent)).expect("a stuck vertex has a stuck parent");
        }
        [v].into_iter().chain(walk.into_iter().rev().take_while(|&w| w != v)).collect()
    }
}
