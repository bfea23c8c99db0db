//! The settings that are one of a few words, as text.

use std::fmt;
use std::str::FromStr;

use super::{AgentOrder, BackfillOrder, Fairness, ReclaimReason};
use crate::value::{Error, ErrorKind, Result, quoted};

macro_rules! words {
    ($type:ident, $noun:literal: $($variant:ident = $word:literal),+) => {
        impl $type {
            pub(crate) const WORDS: &[(&str, Self)] = &[$(($word, Self::$variant)),+];

            pub(crate) fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        #[doc = concat!("Reads one of", $(" `", $word, "`",)+ ", in any letter case.")]
        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                find(text, $noun, Self::WORDS)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.word())
            }
        }
    };
}

words!(AgentOrder, "an order of agents": LeastWaste = "least_waste", Shuffled = "shuffled", Name = "name", Pack = "pack", Spread = "spread");
words!(BackfillOrder, "an order of backfill": Fair = "fair", Shortest = "shortest");
words!(Fairness, "a kind of fairness": Drf = "drf", Hdrf = "hdrf");
words!(ReclaimReason, "a reason to reclaim": Guarantee = "guarantee", Fairness = "fairness", Priority = "priority");

fn find<T: Copy>(text: &str, noun: &str, words: &[(&str, T)]) -> Result<T> {
    let found = words
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let known = Vec::from_iter(words.iter().map(|&(word, _)| word)).join(", ");
        let message = format!("{} is not {noun}; expected one of {known}", quoted(text));
        Error::new(ErrorKind::InvalidArgument, message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_reads_back_as_it_prints() {
        for &(_, order) in AgentOrder::WORDS {
            assert_eq!(order.to_string().to_uppercase().parse(), Ok(order));
        }
        assert_eq!(
            "fifo".parse::<Fairness>().unwrap_err().to_string(),
            r#""fifo" is not a kind of fairness; expected one of drf, hdrf"#
        );
    }
}
