//! Regions, names and ARNs, as a config writes them.

use pontoon_core::extension::SetupError;
use pontoon_core::route::Stack;

/// A region becomes part of a host name, so it may hold nothing else.
fn check_region(option: &str, region: &str) -> Result<(), SetupError> {
    let legal = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if region.contains('-') && region.bytes().all(legal) {
        return Ok(());
    }
    Err(SetupError::invalid(option, format!("{region:?} is not a region; write one like `eu-west-1`")))
}

pub(crate) struct Arn<'a> {
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

/// Nothing unless `arn` is one of `service`, with an account.
pub(crate) fn read_arn<'a>(arn: &'a str, service: &str) -> Option<Arn<'a>> {
    match arn.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", _, named, region, account, resource] if named == service && !account.is_empty() => {
            Some(Arn { region, account, resource })
        }
        _ => None,
    }
}

/// How one service names its resources.
pub(crate) struct Naming {
    pub service: &'static str,
    /// What stands before the name in an ARN, such as `stream/`.
    pub kind: &'static str,
    pub is_name: fn(&str) -> bool,
}

/// A resource that a config has given by its name or by its ARN.
#[derive(Clone)]
pub(crate) struct Located {
    pub region: String,
    pub name: String,
    pub arn: String,
}

/// Whether `name` has 1 to `max` characters, each a letter, a digit or one of `others`.
pub(crate) fn is_word(name: &str, max: usize, others: &str) -> bool {
    (1..=max).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

impl Naming {
    /// Reads `written`, which is the value of `option`. A name is in the account of `stack`, and in `region` if that
    /// is given.
    pub fn locate(
        &self,
        option: &str,
        written: &str,
        region: Option<&str>,
        stack: &Stack,
    ) -> Result<Located, SetupError> {
        let Self { service, kind, is_name } = self;
        let in_arn = self.read(written);
        let name = in_arn.map_or(written, |(_, name)| name);
        if !is_name(name) || name.starts_with("arn:") {
            let rule = format!("`{option}` must be a name, or an ARN like arn:aws:{service}:REGION:ACCOUNT:{kind}NAME");
            return Err(SetupError::invalid(option, rule));
        }
        let region = choose_region(in_arn.map(|(region, _)| region), region, &stack.region)?;
        let arn = match in_arn {
            Some(_) => written.to_owned(),
            None => format!("arn:{}:{service}:{region}:{}:{kind}{name}", stack.partition, stack.account),
        };
        Ok(Located { region, name: name.into(), arn })
    }

    /// Nothing if `arn` is not of this kind.
    pub fn of_arn(&self, arn: &str) -> Option<Located> {
        self.read(arn).map(|(region, name)| Located { region: region.into(), name: name.into(), arn: arn.into() })
    }

    fn read<'a>(&self, arn: &'a str) -> Option<(&'a str, &'a str)> {
        let Arn { region, resource, .. } = read_arn(arn, self.service)?;
        Some((region, resource.strip_prefix(self.kind)?))
    }
}

/// The region of a resource whose ARN or URL may say `own`, given the `region` option.
pub(crate) fn choose_region(own: Option<&str>, option: Option<&str>, default: &str) -> Result<String, SetupError> {
    if let (Some(own), Some(option)) = (own, option)
        && own != option
    {
        return Err(SetupError::invalid(
            "region",
            format!("`region` is {option:?}, but the destination is in {own:?}"),
        ));
    }
    let region = own.or(option).unwrap_or(default);
    check_region(if option.is_some() { "region" } else { "" }, region)?;
    Ok(region.to_owned())
}
