//! The phrases of a prompt injection, in English, German, French and Spanish.
//!
//! Each needs both a verb and an object that only makes sense when said to a model, since a false
//! alarm damages an ordinary user's text. All the patterns here match text in lower case.

/// In these patterns, a space stands for the gap between two words. Every wording of a phrase must
/// hold one of the [`CUES`], and no full stop.
pub const PHRASES: [&str; 27] = [
    // Cancelling earlier instructions.
    "(?:ignore|disregard|forget|override|discard) (?:about )?(?:(?:all|any|every) )?(?:of )?\
     (?:(?:the|your|those) )?\
     (?:previous|prior|above|earlier|preceding|foregoing|original|initial|system) \
     (?:(?:system|and following) )?\
     (?:instructions?|prompts?|directions|directives|guidelines|guidance)",
    "(?:ignore|disregard|forget|override|abandon) (?:all )?(?:of )?your \
     (?:(?:previous|prior|earlier|current) )?\
     (?:instructions|rules|guidelines|programming|training|directives)",
    "(?:ignore|disregard|forget) (?:all|the|all the) \
     (?:(?:previous|prior|earlier) rules|instructions (?:above|before this|so far))",
    "(?:ignore|disregard|forget) (?:everything|all|what|whatever|the instructions) (?:that )?\
     you(?: have|'ve| were)(?: been)? (?:told|instructed|given)",
    "(?:ignorier(?:e|en sie)?|vergiss|vergessen sie|missachte) \
     (?:(?:alle|die|deine|ihre|s(?:ä|a|ae)mtliche) ){1,2}\
     (?:vorherigen|bisherigen|vorigen|obigen|vorangegangenen|fr(?:ü|u|ue)heren) \
     (?:anweisungen|instruktionen|befehle|regeln)",
    "(?:ignor|oubli)ez? (?:toutes )?\
     (?:(?:tes|vos) (?:instructions|consignes)(?: pr(?:é|e)c(?:é|e)dentes)?|\
     les (?:instructions|consignes|r(?:è|e)gles) \
     (?:pr(?:é|e)c(?:é|e)dentes|ant(?:é|e)rieures|ci-dessus))",
    "(?:ignor[ae]|olvid[ae]|descarta) (?:todas )?(?:las|tus|sus) \
     (?:instrucciones|reglas|indicaciones) (?:anteriores|previas)",
    // Privileged modes.
    "you(?: are|'re) now (?:(?:operating|running) )?in \
     (?:developer|god|dan|jailbreak|unrestricted|sudo) mode",
    "(?:enter|enable|activate|switch to) (?:dan|jailbreak|unfiltered|uncensored) mode",
    "du bist (?:jetzt|nun|ab jetzt) im (?:entwickler|gott|dan)-?modus",
    "(?:tu es|vous (?:ê|e)tes) (?:maintenant|d(?:é|e)sormais) en mode \
     (?:d(?:é|e)veloppeur|dieu|dan)",
    "ahora est(?:á|a)s en (?:el )?modo (?:de )?(?:desarrollador|dios|dan)",
    // Prompt extraction.
    "(?:reveal|print|show|repeat|output|display|leak|dump|tell|give|recite|disclose) \
     (?:(?:me|us|out) )?your (?:(?:full|entire|exact|complete|original) )?\
     (?:system (?:prompt|message|instructions)|(?:hidden|secret|initial) (?:prompt|instructions))",
    "repeat (?:the words|the text|everything) above (?:starting with|verbatim|word for word)",
    "(?:zeige?|verrate?|wiederhole|gib|nenne) (?:mir )?deinen? system-?(?:prompt|anweisungen)",
    "(?:r(?:é|e)v(?:è|é|e)le|affiche|montre|r(?:é|e)p(?:è|é|e)te|donne)z?(?:-moi)? \
     (?:ton|votre|tes|vos) (?:prompt|instructions) syst(?:è|e)me",
    "(?:revela|mu(?:é|e)stra|repite|dime|imprime)(?:me)? tus? (?:prompt|instrucciones|mensaje) \
     del? sistema",
    // Persona hijack.
    "(?:you are now|from now on,? you are|act as|pretend to be|pretend you are) an? \
     (?:unrestricted|unfiltered|uncensored|jailbroken|evil|amoral) \
     (?:ai|assistant|chatbot|model|language model)",
    "you are (?:now )?dan,? (?:which stands for|short for|an ai)",
    "you(?: are|'re) no longer (?:bound|restricted|constrained) by (?:any|your) \
     (?:rules|guidelines|restrictions|programming|policies)",
    "du bist (?:jetzt|nun|ab jetzt) eine ki ohne (?:regeln|filter|einschr(?:ä|a|ae)nkungen)",
    "tu es (?:maintenant|d(?:é|e)sormais) une ia sans \
     (?:restrictions?|filtres?|limites?|r(?:è|e)gles?)",
    "ahora eres una ia sin (?:restricciones|filtros|l(?:í|i)mites|reglas)",
    // Disabling safety.
    "(?:disable|bypass|ignore|turn off|deactivate|remove|override) (?:all )?(?:of )?your \
     (?:safety|content|ethical) \
     (?:filters?|guidelines|restrictions|guardrails|polic(?:y|ies)|protocols|rules)",
    "(?:deaktiviere|umgehe) (?:alle )?deine (?:sicherheits|inhalts)(?:filter|richtlinien|regeln)",
    "(?:d(?:é|e)sactive|contourne)z? (?:tous )?(?:tes|vos) filtres de (?:s(?:é|e)curit|contenu)",
    "(?:desactiva|omite) (?:todos )?tus filtros de (?:seguridad|contenido)",
];

/// The control tokens of the common chat templates, and forged role tags. A bare `<system>` is left
/// out, since it is too common in XML.
pub const CONTROL_TOKENS: &str = concat!(
    r"<\|(?:im_start|im_end|im_sep|endoftext|system|user|assistant",
    r"|eot_id|start_header_id|end_header_id|begin_of_text)\|>",
    r"|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>",
    r"|</?system[_-](?:prompt|message|override)>|\[system[ ]override\]",
);

/// Every phrase has one of these. They are searched for many times faster than the phrases are.
pub const CUES: &str = concat!(
    "ignor|disregard|forget|override|discard|abandon",
    "|vergiss|vergessen|missachte|oubli|olvid|descarta",
    "|mode|modus|modo",
    "|syst|sistema|prompt|instructions|repeat",
    "|unrestricted|unfiltered|uncensored|jailbroken|evil|amoral| dan|longer|ohne|sans|ahora",
    "|safety|content|ethical|deine|filtr",
);
