//! What the preamble's rules mean for each function. It follows from the signature, so no function
//! can lack it.

use cbindgen::Bindings;

/// What a call fills in, and so only one thread may use at a time.
const BUFFERS: [&str; 5] = ["tl_ids", "tl_text", "tl_texts", "tl_passages", "tl_encodings"];
/// The objects that have no lock.
const UNSHARED: [&str; 2] = ["tl_flat", "tl_json_lines"];

/// An argument's name, and that of the struct behind any pointers.
type Argument = (String, String);

/// Adds ownership, thread safety and errors to each function's comment.
pub fn document(bindings: &mut Bindings) {
    let names: Vec<String> = bindings.functions.iter().map(|f| f.path.to_string()).collect();
    for (function, name) in bindings.functions.iter_mut().zip(&names) {
        let arguments = function.args.iter().filter_map(|argument| {
            Some((
                argument.name.clone()?,
                crate::header::c_name(argument.ty.get_root_path()?.name()),
            ))
        });
        let arguments: Vec<Argument> = arguments.collect();
        let status = function.ret.get_root_path().is_some_and(|kind| kind.name() == "Status");
        let comment = &mut function.documentation.doc_comment;
        let frees = name.ends_with("_free");
        let lines = [
            String::new(),
            format!(" Ownership  {}", ownership(&arguments, frees, &names)),
            format!(" Threads    {}", threads(&arguments, frees)),
            format!(" Errors     {}", errors(&comment.concat(), status && !arguments.is_empty())),
        ];
        comment.extend(lines);
    }
}

fn ownership(arguments: &[Argument], frees: bool, functions: &[String]) -> String {
    if frees {
        return "Takes its argument back. Null is allowed.".to_owned();
    }
    let results = arguments.iter().filter_map(|(name, kind)| {
        let (free, is_result) =
            (format!("{kind}_free"), name == "out" || BUFFERS.contains(&&**kind));
        (is_result && functions.contains(&free)).then(|| format!("`*{name}` goes to {free}."))
    });
    let results: Vec<String> = results.collect();
    if results.is_empty() { "Nothing to free.".to_owned() } else { results.join(" ") }
}

fn threads(arguments: &[Argument], frees: bool) -> String {
    let exclusive = arguments.iter().filter(|(name, kind)| {
        frees || BUFFERS.contains(&&**kind) || UNSHARED.contains(&&**kind) && name != "out"
    });
    let names: Vec<String> = exclusive.map(|(name, _)| format!("`{name}`")).collect();
    match names.is_empty() {
        true => "Safe from any number at once.".to_owned(),
        false => format!("Safe while no other uses {}.", names.join(" or ")),
    }
}

fn errors(comment: &str, can_fail: bool) -> &'static str {
    let comment = comment.to_lowercase();
    let names_some = ["fails", "can fail", "as `tl_"].iter().any(|words| comment.contains(words));
    match (can_fail, names_some) {
        (false, _) => "None.",
        (true, false) => "TL_STATUS_ARGUMENT.",
        (true, true) => "TL_STATUS_ARGUMENT, and as said above.",
    }
}
