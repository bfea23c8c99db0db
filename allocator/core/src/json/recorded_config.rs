//! The settings in an outcome, which are read and written as those of `configure` are.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

use super::{read, write};
use crate::Config;

pub(crate) fn serialize<S: Serializer>(
    config: &Option<Box<Config>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    config.as_deref().map(write::settings).serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<Config>>, D::Error> {
    let text = <&RawValue>::deserialize(deserializer)?.get();
    read::config(text)
        .map(|config| Some(Box::new(config)))
        .map_err(de::Error::custom)
}
