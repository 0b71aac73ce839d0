//! The words for a name that is not among those on offer.

/// How many names are listed before the list stops helping.
const LISTED: usize = 8;

/// Says that `name` is not `what`, and offers the nearest of `known` or else the first few.
pub fn not_among<'a>(
    name: &str,
    what: &str,
    known: impl IntoIterator<Item = &'a String>,
) -> String {
    let known: Vec<&str> = known.into_iter().map(String::as_str).collect();
    let shown: String = name.chars().take(80).collect();
    let advice = match nearest(&shown, known.iter().copied()) {
        Some(near) => format!("did you mean {near:?}?"),
        None if known.is_empty() => "there are none".to_owned(),
        None if known.len() > LISTED => format!("there are {}, …", known[..LISTED].join(", ")),
        None => format!("there are: {}", known.join(", ")),
    };
    format!("{shown:?} is not {what}; {advice}")
}

/// The one of `known` that `name` is likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known
        .into_iter()
        .map(|other| (strsim::normalized_damerau_levenshtein(name, other), other));
    scored
        .filter(|(score, _)| *score >= 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, other)| other)
}
