//! Digests. They cover a card's content in one canonical form, so its layout and comments do not count.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::card::Card;

const ALGORITHM: &str = "sha256:";

pub fn of_card(card: &Card) -> String {
    of(&json!(card))
}

/// `cards` has a digest for each node.
pub fn of_bundle(graph: &str, mut cards: Vec<&str>) -> String {
    cards.sort_unstable();
    of(&json!({ "cardDigests": cards, "dot": graph }))
}

/// Whether `pin` is the start of `digest`, with or without the algorithm's name.
pub fn starts_with(digest: &str, pin: &str) -> bool {
    let pin = pin.trim().to_lowercase();
    let digits = pin.strip_prefix(ALGORITHM).unwrap_or(&pin);
    !digits.is_empty() && digest[ALGORITHM.len()..].starts_with(digits)
}

fn of(value: &Value) -> String {
    format!("{ALGORITHM}{}", hex::encode(Sha256::digest(canonical(value))))
}

/// As JavaScript writes it with sorted keys, since that is what other tools hash.
fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) => number.as_f64().map(as_javascript).unwrap_or_default(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(canonical)).join(",")),
        Value::Object(fields) => {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            let written = fields.iter().map(|(key, value)| format!("{}:{}", json!(key), canonical(value)));
            format!("{{{}}}", Vec::from_iter(written).join(","))
        }
        plain => plain.to_string(),
    }
}

fn as_javascript(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        ..1e-6 => format!("{number:e}"),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        _ => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected text is what Node's `JSON.stringify` prints.
    #[test]
    fn numbers_text_and_the_order_of_keys_are_as_in_javascript() {
        let value =
            json!({ "ﬁ": [3.0, -0.0, 0.1, 1e-6, -1.5e-7, 1e20, 1e21], "😀": "é\n\u{1}\u{7f}/", "Z": null });
        assert_eq!(
            canonical(&value),
            "{\"Z\":null,\"😀\":\"é\\n\\u0001\u{7f}/\",\"ﬁ\":[3,0,0.1,0.000001,-1.5e-7,100000000000000000000,1e+21]}"
        );
    }

    #[test]
    fn a_pin_is_any_start_of_the_digits() {
        let matches = ["ab", " SHA256:AB12 ", "sha256:", "sha", "b1", "ab123"]
            .map(|pin| starts_with("sha256:ab12", pin));
        assert_eq!(matches, [true, true, false, false, false, false]);
    }
}
