//! Trees of AND and OR, and their three-valued evaluation.

/// Which rows of a set match a filter. The order is such that AND takes the least outcome of its
/// operands, and OR the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    /// No row matches.
    Never,
    /// What is known does not decide.
    Maybe,
    /// Every row matches.
    Always,
}

/// A filter without NOT, whose leaves are of type `L`.
#[derive(Clone, Debug)]
pub(crate) enum Tree<L> {
    Leaf(L),
    /// With no operands, an AND is the constant true and an OR the constant false.
    Join {
        is_and: bool,
        operands: Vec<Self>,
    },
}

impl<L> Tree<L> {
    pub(crate) fn constant(matches: bool) -> Self {
        Self::Join { is_and: matches, operands: Vec::new() }
    }

    /// Joins trees, folding constants and flattening joins of the same kind.
    pub(crate) fn join(is_and: bool, trees: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        for tree in trees {
            match tree {
                Self::Join { is_and: same, mut operands } if same == is_and => {
                    joined.append(&mut operands)
                }
                Self::Join { operands, .. } if operands.is_empty() => {
                    return Self::constant(!is_and);
                }
                tree => joined.push(tree),
            }
        }
        match <[Self; 1]>::try_from(joined) {
            Ok([only]) => only,
            Err(operands) => Self::Join { is_and, operands },
        }
    }

    /// Replaces each leaf by a tree.
    pub(crate) fn map<M>(&self, replace: &mut impl FnMut(&L) -> Tree<M>) -> Tree<M> {
        match self {
            Self::Leaf(leaf) => replace(leaf),
            Self::Join { is_and, operands } => {
                // A loop takes less stack for each level than an iterator does in a debug build.
                let mut replaced = Vec::with_capacity(operands.len());
                for operand in operands {
                    replaced.push(operand.map(replace));
                }
                Tree::join(*is_and, replaced)
            }
        }
    }

    /// The tree's outcome, given those of its leaves, which are asked for only as needed.
    ///
    /// The result is at most `ceiling`. Pruning passes [`Maybe`](Outcome::Maybe), which saves the
    /// work of telling that from [`Always`](Outcome::Always).
    #[inline]
    pub(crate) fn evaluate(
        &self,
        ceiling: Outcome,
        leaf: &mut impl FnMut(&L) -> Outcome,
    ) -> Outcome {
        match self {
            Self::Leaf(only) => leaf(only).min(ceiling),
            Self::Join { is_and: true, operands } if operands.is_empty() => ceiling,
            Self::Join { is_and, operands } => {
                Self::evaluate_join(*is_and, operands, ceiling, leaf)
            }
        }
    }

    fn evaluate_join(
        is_and: bool,
        operands: &[Self],
        ceiling: Outcome,
        leaf: &mut impl FnMut(&L) -> Outcome,
    ) -> Outcome {
        let (mut outcome, last_word) =
            if is_and { (ceiling, Outcome::Never) } else { (Outcome::Never, ceiling) };
        for operand in operands {
            let next = operand.evaluate(ceiling, leaf);
            outcome = if is_and { outcome.min(next) } else { outcome.max(next) };
            if outcome == last_word {
                break;
            }
        }
        outcome
    }
}
