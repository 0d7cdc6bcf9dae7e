//! TLS, a password and a client certificate, all from secrets.

use std::fs;
use std::process::Command;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::mosquitto::Mosquitto;
use pontoon_e2e::server::free_port;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::live_run::{CONNECTED, Site};
use crate::{accepted, healthy_endpoint, routes};

const PASSWORD: &str = "s3cr3t pass";
const SIGNING_IN: &str = "client_id: bridge, username: plant, password: { secret: password },
        tls: { ca_cert: { secret: ca }, client_cert: { secret: cert }, client_key: { secret: key } }";

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate for `name` and its key, in PEM.
fn issue(authority: &CertifiedIssuer<'_, KeyPair>, name: &str) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.into()]).unwrap().signed_by(&key, authority).unwrap();
    (certificate.pem(), key.serialize_pem())
}

#[tokio::test(flavor = "multi_thread")]
async fn it_connects_only_if_both_sides_prove_who_they_are() {
    let (ours, folder, port) = (authority(), TempDir::new().unwrap(), free_port());
    let ((server_cert, server_key), (cert, key)) = (issue(&ours, "127.0.0.1"), issue(&ours, "bridge"));
    let mut settings = format!("listener {port} 127.0.0.1\nrequire_certificate true\n");
    let files = [("cafile", ours.pem()), ("certfile", server_cert), ("keyfile", server_key)];
    for (name, text) in files.into_iter().chain([("password_file", format!("plant:{PASSWORD}\n"))]) {
        fs::write(folder.path().join(name), text).unwrap();
        settings += &format!("{name} {}\n", folder.path().join(name).display());
    }
    Ran::of(Command::new("mosquitto_passwd").arg("-U").arg(folder.path().join("password_file"))).exits(0);
    let (broker, endpoint) = (Mosquitto::with(&settings).await, healthy_endpoint().await);

    let routes = routes(&format!("ssl://127.0.0.1:{port}"), "'#'", &endpoint).replace("client_id: bridge", SIGNING_IN);
    let mut site = Site::new(&routes);
    let secrets = [
        ("PONTOON_SECRET_PASSWORD", PASSWORD.to_owned()),
        ("PONTOON_SECRET_CA", ours.pem().replace('\n', "\r\n")),
        ("PONTOON_SECRET_CERT", cert),
        ("PONTOON_SECRET_KEY", key),
    ];
    for (name, wrong, cause) in [
        ("PONTOON_SECRET_PASSWORD", "s3cr3t guess".to_owned(), "NotAuthorized"),
        ("PONTOON_SECRET_CA", authority().pem(), "TLS failed"),
        ("PONTOON_SECRET_KEY", "s3cr3t".into(), "`client_key` holds no private key"),
    ] {
        site.variables = [&secrets[..], &[(name, wrong)]].concat();
        let run = site.start();
        run.await_saying(cause).await;
        assert!(!run.said().contains(CONNECTED) && !run.said().contains("s3cr3t"), "{}", run.said());
    }

    site.variables = secrets.into();
    let _run = site.connect().await;
    broker.publish("a", ["private"]).await;
    assert_eq!(accepted(&endpoint, 1).await, ["private"]);
}
