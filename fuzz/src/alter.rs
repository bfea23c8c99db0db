//! Changing one value of a JSON document. Changing its bytes would seldom get past the parser.

use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use serde_json::Value;

/// The numbers at which a conversion, a sum or a device runs over.
const EDGES: [u64; 10] = [
    0,
    1,
    255,
    1000,
    1001,
    u16::MAX as u64,
    u32::MAX as u64,
    1 << 53,
    i64::MAX as u64,
    u64::MAX,
];

/// The values that each key has in some documents, to be put in each other's places.
#[derive(Debug, Default)]
pub struct Donors(BTreeMap<String, Vec<Value>>);

/// One change to a document. Its numbers wrap around, so that any of them picks something.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Alteration {
    node: u16,
    kind: u8,
    choice: u16,
}

impl Donors {
    /// Takes in `value`, which stands under `key`, and all that is inside it.
    pub fn add(&mut self, key: &str, value: &Value) {
        self.0.entry(key.into()).or_default().push(value.clone());
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, it)| self.add(key, it)),
            Value::Array(items) => items.iter().for_each(|it| self.add(&item_of(key), it)),
            _ => {}
        }
    }

    fn pick(&self, key: &str, choice: usize) -> Option<&Value> {
        let values = self.0.get(key)?;
        Some(&values[choice % values.len()])
    }
}

impl Alteration {
    /// Changes `value`, which stands under `key`, or something inside it.
    pub fn apply(self, key: &str, value: &mut Value, donors: &Donors) {
        let mut skipped = usize::from(self.node) % count_nodes(value);
        if let Some((key, node)) = find_node(key, value, &mut skipped) {
            self.change(&key, node, donors);
        }
    }

    /// Gives `None` if this kind of change finds nothing to work with.
    fn change(self, key: &str, node: &mut Value, donors: &Donors) -> Option<()> {
        let choice = usize::from(self.choice);
        match (node, self.kind % 4) {
            (Value::Bool(flag), _) => *flag = !*flag,
            (Value::Number(number), 0) => *number = EDGES[choice % EDGES.len()].into(),
            (Value::Number(number), 1 | 2) => {
                let step = i64::from(self.choice % 7) - 3;
                *number = (number.as_f64()? as u64).saturating_add_signed(step).into();
            }
            (Value::Array(items), 0) => drop(items.remove(choice.checked_rem(items.len())?)),
            (Value::Array(items), 1) => items.push(items[choice.checked_rem(items.len())?].clone()),
            (Value::Array(items), 2) => {
                items.insert(0, donors.pick(&item_of(key), choice)?.clone())
            }
            (Value::Object(fields), 0) => {
                let name = fields
                    .keys()
                    .nth(choice.checked_rem(fields.len())?)?
                    .clone();
                fields.remove(&name);
            }
            (Value::Object(fields), 1 | 2) => {
                for (name, value) in donors.pick(key, choice)?.as_object()? {
                    fields.entry(name).or_insert_with(|| value.clone());
                }
            }
            (node, _) => node.clone_from(donors.pick(key, choice)?),
        }
        Some(())
    }
}

/// The key that stands for the items of the list under `key`.
fn item_of(key: &str) -> String {
    format!("{key}[]")
}

fn count_nodes(value: &Value) -> usize {
    1 + match value {
        Value::Object(fields) => fields.values().map(count_nodes).sum(),
        Value::Array(items) => items.iter().map(count_nodes).sum(),
        _ => 0,
    }
}

/// The node that comes after `skipped` others, and its key.
fn find_node<'a>(
    key: &str,
    value: &'a mut Value,
    skipped: &mut usize,
) -> Option<(String, &'a mut Value)> {
    if *skipped == 0 {
        return Some((key.into(), value));
    }
    *skipped -= 1;
    match value {
        Value::Object(fields) => {
            (fields.iter_mut()).find_map(|(key, it)| find_node(key, it, skipped))
        }
        Value::Array(items) => {
            (items.iter_mut()).find_map(|it| find_node(&item_of(key), it, skipped))
        }
        _ => None,
    }
}
