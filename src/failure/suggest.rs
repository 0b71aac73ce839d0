//! Words a fault for an unknown name, and suggests the name that was likely meant.

/// A longer list of names stops helping.
const MAX_LISTED_NAMES: usize = 8;
/// The unknown name comes from outside, so a message quotes only this much of it.
const MAX_QUOTED_CHARS: usize = 80;
/// A name that is less like the given one, on a scale from 0 to 1, is not suggested.
const MIN_SIMILARITY: f64 = 0.7;

/// Says that `name` is not `what`, and offers the nearest of `known` or else the first few.
pub fn unknown_name_message<'a>(
    name: &str,
    what: &str,
    known: impl IntoIterator<Item = &'a String>,
) -> String {
    let known: Vec<&str> = known.into_iter().map(String::as_str).collect();
    let quoted: String = name.chars().take(MAX_QUOTED_CHARS).collect();

    let advice = match nearest(&quoted, known.iter().copied()) {
        Some(suggestion) => format!("did you mean {suggestion:?}?"),
        None if known.is_empty() => "there are none".to_owned(),
        None if known.len() > MAX_LISTED_NAMES => {
            format!("there are {}, …", known[..MAX_LISTED_NAMES].join(", "))
        }
        None => format!("there are: {}", known.join(", ")),
    };
    format!("{quoted:?} is not {what}; {advice}")
}

/// The one of `known` that `name` is likely a misspelling of. The last one wins a tie.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut nearest = None;
    let mut best_similarity = MIN_SIMILARITY;
    for candidate in known {
        let similarity = strsim::normalized_damerau_levenshtein(name, candidate);
        if similarity >= best_similarity {
            nearest = Some(candidate);
            best_similarity = similarity;
        }
    }
    nearest
}
