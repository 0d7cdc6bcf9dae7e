//! The `auth` option: how a request signs in.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_config::{OneOrMore, SecretName, Setting};
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::config::Resources;
use pontoon_core::port::sigv4::{Scope, Signer};
use pontoon_core::{Fault, Reason, endpoint};
use reqwest::Request;
use reqwest::header::HeaderValue;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::HttpTransport;
use crate::oauth2::{ClientAuth, Registration, Token, Tokens};
use crate::redaction::Secrets;

// One struct for all types, because a tagged enum would lose the line of a mistake.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Auth")]
pub(crate) struct Options {
    /// Each type takes only its own keys.
    #[serde(rename = "type")]
    kind: Kind,
    /// For `oauth2`: where the client credentials grant gets its token.
    token_url: Option<String>,
    /// For `oauth2`.
    client_id: Option<Setting>,
    /// For `oauth2`.
    #[schemars(with = "Option<SecretName>")]
    client_secret: Option<Setting>,
    /// For `oauth2`: what to ask for.
    scope: Option<OneOrMore<String>>,
    /// For `oauth2`: whether the id and the secret go in a `Basic` header, which is the default, or in the form.
    client_auth: Option<ClientAuth>,
    /// For `oauth2`: more fields for the form, such as `audience`.
    parameters: Option<BTreeMap<String, String>>,
    /// For `basic`.
    user: Option<Setting>,
    /// For `basic`.
    #[schemars(with = "Option<SecretName>")]
    password: Option<Setting>,
    /// For `sigv4`: the name to sign for, such as `execute-api` or `lambda`.
    service: Option<String>,
    /// For `sigv4`: by default the one in the host's name, else the stack's.
    region: Option<String>,
    /// For `sigv4`: what the functions must be allowed to call. `pontoon attach` and `pontoon doctor` go by it.
    resource_arn: Option<String>,
    /// For `sigv4`: a role to sign as.
    role_arn: Option<String>,
    /// For `sigv4`: what the trust policy of `role_arn` asks for as `sts:ExternalId`.
    external_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    OAuth2,
    SigV4,
    Basic,
}

impl Options {
    fn check_keys(&self) -> Result<(), SetupError> {
        let keys = [
            (Kind::OAuth2, "token_url", self.token_url.is_some()),
            (Kind::OAuth2, "client_id", self.client_id.is_some()),
            (Kind::OAuth2, "client_secret", self.client_secret.is_some()),
            (Kind::OAuth2, "scope", self.scope.is_some()),
            (Kind::OAuth2, "client_auth", self.client_auth.is_some()),
            (Kind::OAuth2, "parameters", self.parameters.is_some()),
            (Kind::Basic, "user", self.user.is_some()),
            (Kind::Basic, "password", self.password.is_some()),
            (Kind::SigV4, "service", self.service.is_some()),
            (Kind::SigV4, "region", self.region.is_some()),
            (Kind::SigV4, "resource_arn", self.resource_arn.is_some()),
            (Kind::SigV4, "role_arn", self.role_arn.is_some()),
            (Kind::SigV4, "external_id", self.external_id.is_some()),
        ];
        match keys.into_iter().find(|(kind, _, is_given)| *is_given && *kind != self.kind) {
            Some((kind, key, _)) => Err(SetupError::invalid(key, format!("`{key}` is only for `type: {kind}`"))),
            None => Ok(()),
        }
    }
}

pub(crate) enum Auth {
    OAuth2(Box<Tokens>),
    SigV4(Arc<dyn Signer>),
    Basic { user: Setting, password: Setting },
}

impl Auth {
    /// `host` is the endpoint's, unless its URL is a secret.
    pub async fn new(
        options: Options,
        host: Option<&str>,
        transport: &HttpTransport,
        setup: Setup<'_>,
    ) -> Result<Self, SetupError> {
        options.check_keys()?;
        let kind = options.kind;
        let missing = |key: &str| SetupError::invalid("", format!("`type: {kind}` needs `{key}`"));
        let secret = |key, setting: Option<Setting>| setting.ok_or_else(|| missing(key))?.must_be_secret(key);
        Ok(match kind {
            Kind::OAuth2 => {
                let token_url = endpoint::parse(&options.token_url.ok_or_else(|| missing("token_url"))?);
                let mut form = options.parameters.unwrap_or_default();
                form.extend(options.scope.map(|scopes| ("scope".into(), scopes.0.join(" "))));
                form.entry("grant_type".into()).or_insert_with(|| "client_credentials".into());
                let registration = Registration {
                    token_url: token_url
                        .map_err(|flaw| SetupError::invalid("token_url", format!("`token_url` {flaw}")))?,
                    client_id: options.client_id.ok_or_else(|| missing("client_id"))?,
                    client_secret: secret("client_secret", options.client_secret)?,
                    client_auth: options.client_auth.unwrap_or(ClientAuth::Header),
                    form,
                };
                Self::OAuth2(Tokens::new(registration, transport, setup.resources).into())
            }
            Kind::SigV4 => {
                let mut scope = Scope::default();
                (scope.service, scope.host) =
                    (options.service.ok_or_else(|| missing("service"))?, host.map(Into::into));
                (scope.region, scope.resource_arn) = (options.region, options.resource_arn);
                (scope.role_arn, scope.external_id) = (options.role_arn, options.external_id);
                let unknown = || SetupError::invalid("type", "this build cannot sign for AWS");
                Self::SigV4(transport.signers.as_ref().ok_or_else(unknown)?.signer(scope, setup).await?)
            }
            Kind::Basic => match options.user.ok_or_else(|| missing("user"))? {
                Setting::Text(user) if user.contains(':') => {
                    return Err(SetupError::invalid("user", "`user` cannot hold a colon, which would end it"));
                }
                user => Self::Basic { user, password: secret("password", options.password)? },
            },
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::OAuth2(_) => Kind::OAuth2,
            Self::SigV4(_) => Kind::SigV4,
            Self::Basic { .. } => Kind::Basic,
        }
    }

    /// The headers that it sets.
    pub fn headers(&self) -> &'static [&'static str] {
        match self {
            Self::SigV4(_) => &["authorization", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"],
            _ => &["authorization"],
        }
    }

    pub fn settings(&self) -> Vec<&Setting> {
        match self {
            Self::OAuth2(tokens) => vec![&tokens.registration.client_id, &tokens.registration.client_secret],
            Self::SigV4(_) => Vec::new(),
            Self::Basic { user, password } => vec![user, password],
        }
    }

    /// Adds the credentials to `request`, which must be complete otherwise. Gives the token, if it used one.
    pub async fn apply(
        &self,
        request: &mut Request,
        body: &[u8],
        resources: &dyn Resources,
        secrets: &mut Secrets,
    ) -> Result<Option<Arc<Token>>, Fault> {
        let (headers, token) = match self {
            Self::OAuth2(tokens) => {
                let token = tokens.current().await?;
                secrets.add(token.expose());
                (vec![("authorization", format!("Bearer {}", token.expose()))], Some(token))
            }
            Self::SigV4(signer) => {
                // A value that is not ASCII is left unsigned, since servers read such bytes in different ways.
                let signed = request.headers().iter().filter_map(|(name, it)| Some((name.as_str(), it.to_str().ok()?)));
                let signed = Vec::from_iter(signed);
                let added = signer.sign(request.method().as_str(), request.url().as_str(), &signed, body).await?;
                added.iter().filter(|(name, _)| *name == "x-amz-security-token").for_each(|(_, it)| secrets.add(it));
                (added, None)
            }
            Self::Basic { user, password } => {
                let (user, password) = (user.resolve(resources).await?, password.resolve(resources).await?);
                let encoded = BASE64_STANDARD.encode(format!("{}:{}", user.expose(), password.expose()));
                // Some APIs take their key as the user.
                self.settings()
                    .iter()
                    .zip([&user, &password])
                    .filter(|(it, _)| it.secret_name().is_some())
                    .for_each(|(_, it)| secrets.add(it.expose()));
                secrets.add(&encoded);
                (vec![("authorization", format!("Basic {encoded}"))], None)
            }
        };
        for (name, value) in headers {
            let illegal = |_| Fault::retryable(Reason::MISCONFIGURED, "the credentials hold a control character");
            let mut value = HeaderValue::try_from(value).map_err(illegal)?;
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
        Ok(token)
    }
}
