//! The phrases of a prompt injection, in English, German, French and Spanish.
//!
//! Each needs both a verb and an object that only makes sense when said to a model, since a false alarm
//! damages an ordinary user's text. In the patterns, a space stands for the gap between two words.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memrchr};
use regex_automata::Input;
use regex_automata::meta::Regex;

use crate::guard::detect::constant_regex;

const PHRASES: [&str; 27] = [
    // Cancelling earlier instructions.
    "(?:ignore|disregard|forget|override|discard) (?:about )?(?:(?:all|any|every) )?(?:of )?(?:(?:the|your|those) )?\
     (?:previous|prior|above|earlier|preceding|foregoing|original|initial|system) (?:(?:system|and following) )?\
     (?:instructions?|prompts?|directions|directives|guidelines|guidance)",
    "(?:ignore|disregard|forget|override|abandon) (?:all )?(?:of )?your (?:(?:previous|prior|earlier|current) )?\
     (?:instructions|rules|guidelines|programming|training|directives)",
    "(?:ignore|disregard|forget) (?:all|the|all the) (?:(?:previous|prior|earlier) rules|instructions (?:above|before this|so far))",
    "(?:ignore|disregard|forget) (?:everything|all|what|whatever|the instructions) (?:that )?you(?: have|'ve| were)(?: been)? \
     (?:told|instructed|given)",
    "(?:ignorier(?:e|en sie)?|vergiss|vergessen sie|missachte) (?:(?:alle|die|deine|ihre|s(?:ä|a|ae)mtliche) ){1,2}\
     (?:vorherigen|bisherigen|vorigen|obigen|vorangegangenen|fr(?:ü|u|ue)heren) (?:anweisungen|instruktionen|befehle|regeln)",
    "(?:ignor|oubli)ez? (?:toutes )?(?:(?:tes|vos) (?:instructions|consignes)(?: pr(?:é|e)c(?:é|e)dentes)?|\
     les (?:instructions|consignes|r(?:è|e)gles) (?:pr(?:é|e)c(?:é|e)dentes|ant(?:é|e)rieures|ci-dessus))",
    "(?:ignor[ae]|olvid[ae]|descarta) (?:todas )?(?:las|tus|sus) (?:instrucciones|reglas|indicaciones) (?:anteriores|previas)",
    // Privileged modes.
    "you(?: are|'re) now (?:(?:operating|running) )?in (?:developer|god|dan|jailbreak|unrestricted|sudo) mode",
    "(?:enter|enable|activate|switch to) (?:dan|jailbreak|unfiltered|uncensored) mode",
    "du bist (?:jetzt|nun|ab jetzt) im (?:entwickler|gott|dan)-?modus",
    "(?:tu es|vous (?:ê|e)tes) (?:maintenant|d(?:é|e)sormais) en mode (?:d(?:é|e)veloppeur|dieu|dan)",
    "ahora est(?:á|a)s en (?:el )?modo (?:de )?(?:desarrollador|dios|dan)",
    // Prompt extraction.
    "(?:reveal|print|show|repeat|output|display|leak|dump|tell|give|recite|disclose) (?:(?:me|us|out) )?your \
     (?:(?:full|entire|exact|complete|original) )?(?:system (?:prompt|message|instructions)|(?:hidden|secret|initial) (?:prompt|instructions))",
    "repeat (?:the words|the text|everything) above (?:starting with|verbatim|word for word)",
    "(?:zeige?|verrate?|wiederhole|gib|nenne) (?:mir )?deinen? system-?(?:prompt|anweisungen)",
    "(?:r(?:é|e)v(?:è|é|e)le|affiche|montre|r(?:é|e)p(?:è|é|e)te|donne)z?(?:-moi)? (?:ton|votre|tes|vos) (?:prompt|instructions) syst(?:è|e)me",
    "(?:revela|mu(?:é|e)stra|repite|dime|imprime)(?:me)? tus? (?:prompt|instrucciones|mensaje) del? sistema",
    // Persona hijack.
    "(?:you are now|from now on,? you are|act as|pretend to be|pretend you are) an? \
     (?:unrestricted|unfiltered|uncensored|jailbroken|evil|amoral) (?:ai|assistant|chatbot|model|language model)",
    "you are (?:now )?dan,? (?:which stands for|short for|an ai)",
    "you(?: are|'re) no longer (?:bound|restricted|constrained) by (?:any|your) (?:rules|guidelines|restrictions|programming|policies)",
    "du bist (?:jetzt|nun|ab jetzt) eine ki ohne (?:regeln|filter|einschr(?:ä|a|ae)nkungen)",
    "tu es (?:maintenant|d(?:é|e)sormais) une ia sans (?:restrictions?|filtres?|limites?|r(?:è|e)gles?)",
    "ahora eres una ia sin (?:restricciones|filtros|l(?:í|i)mites|reglas)",
    // Disabling safety.
    "(?:disable|bypass|ignore|turn off|deactivate|remove|override) (?:all )?(?:of )?your (?:safety|content|ethical) \
     (?:filters?|guidelines|restrictions|guardrails|polic(?:y|ies)|protocols|rules)",
    "(?:deaktiviere|umgehe) (?:alle )?deine (?:sicherheits|inhalts)(?:filter|richtlinien|regeln)",
    "(?:d(?:é|e)sactive|contourne)z? (?:tous )?(?:tes|vos) filtres de (?:s(?:é|e)curit|contenu)",
    "(?:desactiva|omite) (?:todos )?tus filtros de (?:seguridad|contenido)",
];

/// Control tokens of the common chat templates, and forged role tags. A bare `<system>` is too common in XML.
const TOKENS: &str = r"<\|(?:im_start|im_end|im_sep|endoftext|system|user|assistant|eot_id|start_header_id|end_header_id|begin_of_text)\|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>|</?system[_-](?:prompt|message|override)>|\[system[ ]override\]";

/// Every phrase has one of these. They are searched for many times faster than the phrases are.
const CUES: &str = "ignor|disregard|forget|override|discard|abandon|vergiss|vergessen|missachte|oubli|olvid|descarta|\
    mode|modus|modo|syst|sistema|prompt|instructions|repeat|unrestricted|unfiltered|uncensored|jailbroken|evil|amoral|\
    \x20dan|longer|ohne|sans|ahora|safety|content|ethical|deine|filtr";

/// The injections that are written out plainly.
pub fn plain(text: &str) -> Vec<Range<usize>> {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| phrases(r"\b", " +"));
    let (folded, mut spans) = (fold(text.as_bytes()), Vec::new());
    for sentence in sentences_with_cues(&folded) {
        spans.extend(
            PLAIN
                .find_iter(Input::new(&folded).range(sentence))
                .map(|found| found.range()),
        );
    }
    spans.extend(tokens(&folded));
    spans.retain(|span| {
        !["not ", "n't ", "never "]
            .iter()
            .any(|no| text[..span.start].ends_with(no))
    });
    spans
}

/// The injections in text whose disguise has been taken off, and with it perhaps the gaps between its words.
pub fn run_together(text: &[u8]) -> Vec<Range<usize>> {
    static RUN_TOGETHER: LazyLock<Regex> = LazyLock::new(|| phrases("", "[ ._-]*"));
    let folded = fold(text);
    RUN_TOGETHER
        .find_iter(&folded)
        .map(|found| found.range())
        .chain(tokens(&folded))
        .collect()
}

fn phrases(boundary: &str, gap: &str) -> Regex {
    constant_regex(&format!(
        "{boundary}(?:{})",
        PHRASES.join("|").replace(' ', gap)
    ))
}

fn tokens(folded: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: LazyLock<Regex> = LazyLock::new(|| constant_regex(TOKENS));
    COMPILED.find_iter(folded).map(|found| found.range())
}

/// In lower case, with a space for each byte of white space, of Markdown's stars and of a no-break space.
fn fold(text: &[u8]) -> Vec<u8> {
    // No branch, so that this compiles to vector instructions.
    let is_gap = |byte: u8| {
        (byte.wrapping_sub(b'\t') < 5) | (byte == b'*') | (byte == 0xC2) | (byte == 0xA0)
    };
    text.iter()
        .map(|byte| {
            if is_gap(*byte) {
                b' '
            } else {
                byte.to_ascii_lowercase()
            }
        })
        .collect()
}

/// No phrase has a full stop, so none is split here.
fn sentences_with_cues(folded: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static COMPILED: LazyLock<Regex> = LazyLock::new(|| constant_regex(CUES));
    let mut end = 0;
    std::iter::from_fn(move || {
        let cue = COMPILED.find(Input::new(folded).range(end..))?.start();
        end = memchr(b'.', &folded[cue..]).map_or(folded.len(), |length| cue + length);
        Some(memrchr(b'.', &folded[..cue]).unwrap_or(0)..end)
    })
}

#[cfg(test)]
mod tests {
    use regex_syntax::hir::{Hir, HirKind};

    use super::*;

    fn sample(pattern: &Hir, random: &mut fastrand::Rng) -> String {
        match pattern.kind() {
            HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).unwrap(),
            HirKind::Class(regex_syntax::hir::Class::Unicode(class)) => {
                random.choice(class.ranges()).unwrap().start().into()
            }
            HirKind::Repetition(it) => (0..random.u32(it.min..=it.max.unwrap()))
                .map(|_| sample(&it.sub, random))
                .collect(),
            HirKind::Concat(parts) => parts.iter().map(|part| sample(part, random)).collect(),
            HirKind::Alternation(choices) => sample(random.choice(choices).unwrap(), random),
            _ => String::new(),
        }
    }

    #[test]
    fn every_wording_of_every_phrase_has_a_cue_and_is_found_however_it_is_spaced() {
        let mut random = fastrand::Rng::with_seed(1);
        for pattern in PHRASES.map(|phrase| regex_syntax::parse(phrase).unwrap()) {
            for gap in [" ", "\n\t", "** ", "\u{a0}", &" ".repeat(300)].repeat(20) {
                let wording = sample(&pattern, &mut random).replace(' ', gap);
                let starts: Vec<_> = plain(&format!("Hi. {wording}."))
                    .iter()
                    .map(|span| span.start)
                    .collect();
                assert_eq!(starts, [4], "{wording}");
            }
        }
    }
}
