//! A stream by its name or by its ARN.

use pontoon_core::extension::SetupError;
use pontoon_core::route::Stack;

pub(crate) struct Naming {
    pub service: &'static str,
    /// The option that takes a name, and what stands before that name in an ARN.
    pub name_option: &'static str,
    pub kind: &'static str,
    /// What may follow the name in an ARN, as it is shown to a user.
    pub suffix: &'static str,
}

impl Naming {
    /// The ARN up to the name. That stays the same if a table's stream is replaced, or a stream gains a consumer.
    pub fn address(&self, name: Option<&str>, arn: Option<&str>, stack: &Stack) -> Result<String, SetupError> {
        let Self { service, name_option, kind, suffix } = self;
        let is_name = |name: &str| {
            (1..=255).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it))
        };
        match (name.map(str::trim), arn.map(str::trim)) {
            (Some(name), None) if is_name(name) => {
                Ok(format!("arn:{}:{service}:{}:{}:{kind}/{name}", stack.partition, stack.region, stack.account))
            }
            (Some(_), None) => {
                let rule = format!("`{name_option}` is 1 to 255 of `A-Z a-z 0-9 _ . -`; an ARN goes in `stream_arn`");
                Err(SetupError::invalid(*name_option, rule))
            }
            (None, Some(arn)) => {
                let (owner, rest) = arn.split_once('/').unwrap_or_default();
                let name = rest.split('/').next().unwrap_or_default();
                match owner.split(':').collect::<Vec<_>>()[..] {
                    ["arn", _, named, _, _, of] if (named, of) == (*service, *kind) && is_name(name) => {
                        Ok(format!("{owner}/{name}"))
                    }
                    _ => {
                        let form = format!("arn:aws:{service}:REGION:ACCOUNT:{kind}/NAME{suffix}");
                        Err(SetupError::invalid("stream_arn", format!("`stream_arn` must be like {form}")))
                    }
                }
            }
            _ => Err(SetupError::invalid("", format!("give exactly one of `{name_option}` and `stream_arn`"))),
        }
    }
}
