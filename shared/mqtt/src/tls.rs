//! A session's `tls`. The broker's certificate is always checked.

use std::sync::Arc;

use pontoon_config::{SecretName, Setting};
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::Resources;
use pontoon_core::{Fault, Reason};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Tls {
    /// The authorities to trust, in the place of the system's.
    ca_cert: Option<Setting>,
    /// The bridge's own certificate, with its chain.
    client_cert: Option<Setting>,
    /// That certificate's private key.
    #[schemars(with = "Option<SecretName>")]
    client_key: Option<Setting>,
}

impl Tls {
    pub fn checked(self) -> Result<Self, SetupError> {
        if self.client_cert.is_some() != self.client_key.is_some() {
            return Err(SetupError::invalid("", "give both `client_cert` and `client_key`, or neither"));
        }
        for (option, setting) in [("ca_cert", &self.ca_cert), ("client_cert", &self.client_cert)] {
            if let Some(Setting::Text(pem)) = setting {
                certificates(option, pem).map_err(|fault| SetupError::invalid(option, fault.detail))?;
            }
        }
        Ok(Self { client_key: self.client_key.map(|key| key.must_be_secret("client_key")).transpose()?, ..self })
    }

    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        [&self.ca_cert, &self.client_cert, &self.client_key].into_iter().flatten()
    }

    pub async fn config(&self, resources: &dyn Resources) -> Result<ClientConfig, Fault> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca_cert {
            Some(pem) => certificates("ca_cert", pem.resolve(resources).await?.expose())?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(unfit)?.with_root_certificates(roots);
        let Some((chain, key)) = self.client_cert.as_ref().zip(self.client_key.as_ref()) else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates("client_cert", chain.resolve(resources).await?.expose())?;
        let key = PrivateKeyDer::from_pem_slice(key.resolve(resources).await?.expose().as_bytes());
        let key = key.map_err(|_| unfit("`client_key` holds no private key in PEM"))?;
        builder.with_client_auth_cert(chain, key).map_err(|error| unfit(format!("`client_key` is unfit: {error}")))
    }
}

fn certificates(option: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>, Fault> {
    let found = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    found.filter(|all| !all.is_empty()).ok_or_else(|| unfit(format!("`{option}` holds no certificate in PEM")))
}

fn unfit(flaw: impl std::fmt::Display) -> Fault {
    Fault::retryable(Reason::MISCONFIGURED, flaw)
}
