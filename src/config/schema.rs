//! The JSON Schema of `donegate.toml`, for editors and for the reference page.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::Config;

/// In draft 7, which the TOML language servers read.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(remove_null));
    settings.into_generator().into_root_schema_for::<Config>().to_value()
}

/// TOML has no null: an optional key is left out.
fn remove_null(schema: &mut Schema) {
    let Some(fields) = schema.as_object_mut() else { return };
    if fields.get("default").is_some_and(|default| default.is_null() || default.is_object()) {
        fields.shift_remove("default");
    }
    for key in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = fields.get_mut(key) {
            choices.retain(|choice| !(choice.is_null() || choice == "null" || choice["type"] == "null"));
        }
    }
    if let Some(types) = fields.get_mut("type")
        && let Some([only]) = types.as_array().map(Vec::as_slice)
    {
        *types = only.clone();
    }
    if let Some([only]) = fields.get("anyOf").and_then(Value::as_array).map(Vec::as_slice) {
        let only = Value::from(vec![only.clone()]);
        fields.shift_remove("anyOf");
        fields.insert("allOf".into(), only);
    }
}
