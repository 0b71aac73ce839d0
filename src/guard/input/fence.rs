//! Puts a user's text between tags that mark it as data.

use memchr::memchr_iter;

const TAG_NAME: &str = "user_input";
const OPENING: &str = "<user_input>\n";
const CLOSING: &str = "\n</user_input>";

/// Marks text as the user's data. The text cannot close the fence itself, since the `<` of any such
/// tag in it is escaped.
pub fn fence(text: &str) -> String {
    let mut fenced = String::with_capacity(OPENING.len() + text.len() + CLOSING.len());
    fenced.push_str(OPENING);

    let mut copied = 0;
    for bracket in memchr_iter(b'<', text.as_bytes()) {
        if names_fence_tag(&text[bracket + 1..]) {
            fenced.push_str(&text[copied..bracket]);
            fenced.push_str("&lt;");
            copied = bracket + 1;
        }
    }

    fenced.push_str(&text[copied..]);
    fenced.push_str(CLOSING);
    fenced
}

fn names_fence_tag(after_bracket: &str) -> bool {
    let name = after_bracket.trim_start_matches(['/', ' ']);
    name.get(..TAG_NAME.len())
        .is_some_and(|name| name.eq_ignore_ascii_case(TAG_NAME))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(
            fence("a </USER_input> <b>"),
            "<user_input>\na &lt;/USER_input> <b>\n</user_input>"
        );
    }
}
