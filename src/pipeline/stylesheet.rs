//! The `model_stylesheet`: CSS-like rules that give nodes their model settings.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use pest::Parser as _;

use super::attribute::Key;
use super::spelling::why_unparsed;
use crate::text::quoted;

#[derive(pest_derive::Parser)]
#[grammar = "pipeline/stylesheet.pest"]
struct Grammar;

pub const MODEL_SETTINGS: [Key; 6] =
    [Key::Model, Key::Provider, Key::Effort, Key::Harness, Key::Temperature, Key::MaxTokens];

/// Each selector's last value for each setting, with that value's position in the sheet.
#[derive(Debug, Default)]
pub struct Stylesheet(HashMap<(String, Key), (usize, Arc<str>)>);

impl Stylesheet {
    /// Properties that mean nothing here, such as another runner's, are added to `unknown`.
    pub fn parse(text: &str, unknown: &mut BTreeSet<String>) -> Result<Self, String> {
        let declaration = |property: &str, value: &str| match Key::named(property) {
            Some(key) if MODEL_SETTINGS.contains(&key) && !value.is_empty() => Ok(Some((key, value.into()))),
            Some(key) if MODEL_SETTINGS.contains(&key) => Err(format!("{} has no value", quoted(property))),
            Some(_) => Err(format!("{} is not a model setting", quoted(property))),
            None => {
                unknown.insert(property.to_owned());
                Ok(None)
            }
        };
        Self::parse_with(text, declaration, str::to_owned)
    }

    /// `declaration` reads a property and its value, and `kind` spells a selector that is a bare word.
    pub fn parse_with(
        text: &str,
        mut declaration: impl FnMut(&str, &str) -> Result<Option<(Key, Arc<str>)>, String>,
        kind: impl Fn(&str) -> String,
    ) -> Result<Self, String> {
        let rules = Grammar::parse(Rule::sheet, text)
            .map_err(|error| why_unparsed(text, &error.location, "it ends in the middle of a rule"))?;
        let mut sheet = Self::default();
        for (position, rule) in rules.enumerate() {
            let (mut selectors, mut settings) = (Vec::new(), HashMap::new());
            for part in rule.into_inner() {
                match part.as_rule() {
                    Rule::selector if part.as_str().starts_with('#') => {
                        selectors.push(part.as_str().to_owned())
                    }
                    Rule::selector if part.as_str().starts_with('.') => {
                        selectors.push(part.as_str().to_lowercase())
                    }
                    Rule::selector => selectors.push(kind(&part.as_str().to_lowercase())),
                    Rule::declaration => {
                        let mut words = part.into_inner().map(|word| word.as_str());
                        let property = words.next().unwrap_or_default();
                        let value = words.last().unwrap_or_default().trim_matches(['"', '\'']);
                        settings.extend(declaration(property, value)?);
                    }
                    _ => {}
                }
            }
            for selector in selectors {
                for (key, value) in &settings {
                    sheet.0.insert((selector.clone(), *key), (position, Arc::clone(value)));
                }
            }
        }
        Ok(sheet)
    }

    /// Each at least once, in no order.
    pub fn selectors(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|(selector, _)| selector.as_str())
    }

    /// The most specific value: by id, class, shape, then `*`. Among classes, the later rule wins.
    pub fn setting(&self, key: Key, id: &str, classes: &[String], shape: &str) -> Option<Arc<str>> {
        if self.0.is_empty() {
            return None;
        }
        let find = |selector: String| self.0.get(&(selector, key));
        let (_, value) = find(format!("#{id}"))
            .or_else(|| classes.iter().filter_map(|class| find(format!(".{class}"))).max())
            .or_else(|| find(shape.to_owned()))
            .or_else(|| find("*".to_owned()))?;
        Some(Arc::clone(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specificity_then_order_decides() {
        let sheet = Stylesheet::parse(
            "#own { model: by-id } .b, .c { model: early } /* later */ .a { llm_model: 'late one'; }
             Box { model: org/by-shape:1 } * { model: any; effort: low }",
            &mut BTreeSet::new(),
        )
        .unwrap();
        let model = |id, classes: &[&str], shape| {
            let classes: Vec<_> = classes.iter().map(ToString::to_string).collect();
            sheet.setting(Key::Model, id, &classes, shape).unwrap().to_string()
        };
        assert_eq!(model("own", &["a"], "box"), "by-id");
        assert_eq!(model("n", &["a", "b"], "box"), "late one");
        assert_eq!(model("n", &["c"], "box"), "early");
        assert_eq!(model("n", &[], "box"), "org/by-shape:1");
        assert_eq!(model("n", &[], "tab"), "any");
        assert_eq!(sheet.setting(Key::Effort, "own", &[], "box").as_deref(), Some("low"));
    }

    #[test]
    fn a_sheet_cannot_set_commands() {
        assert_eq!(
            Stylesheet::parse("* { command: rm }", &mut BTreeSet::new()).unwrap_err(),
            "`command` is not a model setting"
        );
    }

    #[test]
    fn in_any_sheet_the_last_of_the_most_specific_rules_wins() {
        const SELECTORS: [(&str, Option<u8>); 7] = [
            ("*", Some(0)),
            ("BOX", Some(1)),
            (".a", Some(2)),
            (".B", Some(2)),
            ("#n", Some(3)),
            (".c", None),
            ("#N", None),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let rules =
                Vec::from_iter((0..random.usize(..6)).map(|_| SELECTORS[random.usize(..SELECTORS.len())]));
            let rule = |(n, (selector, _)): (usize, &(&str, _))| {
                let gap = ["", " ", "\n\t", "/* } */"][random.usize(..4)];
                format!("{selector}{gap}{{{gap}model{gap}:{gap}m{n}{gap}{}}}", [";", ""][random.usize(..2)])
            };
            let sheet: String = rules.iter().enumerate().map(rule).collect();
            let winner = rules.iter().enumerate().filter_map(|(n, (_, rank))| Some(((*rank)?, n))).max();
            let found = Stylesheet::parse(&sheet, &mut BTreeSet::new()).unwrap().setting(
                Key::Model,
                "n",
                &["a".into(), "b".into()],
                "box",
            );
            assert_eq!(found.map(|it| it.to_string()), winner.map(|(_, n)| format!("m{n}")), "{sheet}");
        }
    }
}
