//! What `pontoon config apply` leaves in Parameter Store.

use std::collections::BTreeMap;
use std::path::Path;

use aws_sdk_ssm::types::ParameterType;
use pontoon_aws::{Aws, SsmDocuments};
use pontoon_core::port::config::{ConfigSource, Document};
use pontoon_e2e::emulator::Emulator;

use super::files::{PARAMETERS, read, write};

const PATH: &str = "/pontoon/samples";

/// Keeps the parameters that `apply` leaves in an empty account.
pub async fn save_with(folder: &Path, apply: impl AsyncFnOnce(&SsmDocuments)) {
    let emulator = Emulator::start().await;
    let aws = Aws::new(emulator.sdk_config().await);
    apply(&SsmDocuments::new(&aws, PATH)).await;
    let listing = aws_sdk_ssm::Client::new(aws.sdk_config()).get_parameters_by_path().path(PATH).recursive(true);
    let parameters = listing.send().await.unwrap().parameters.unwrap();
    write(
        &folder.join(PARAMETERS),
        &BTreeMap::from_iter(parameters.into_iter().filter_map(|it| it.name.zip(it.value))),
    );
}

/// What a function makes of the kept parameters.
pub async fn documents(folder: &Path) -> Vec<Document> {
    let emulator = Emulator::start().await;
    let aws = Aws::new(emulator.sdk_config().await);
    for (name, value) in read::<BTreeMap<String, String>>(&folder.join(PARAMETERS)) {
        let put = aws_sdk_ssm::Client::new(aws.sdk_config()).put_parameter().name(name).value(value);
        put.r#type(ParameterType::String).send().await.unwrap();
    }
    SsmDocuments::new(&aws, PATH).read().await.unwrap()
}

pub async fn save(routes: &str, folder: &Path) {
    save_with(folder, async |ssm| {
        ssm.put("replaced", "routes: []").await.unwrap();
        let documents = [ssm.document("routes.yaml", routes), ssm.document("schemas/any.json", "{}")];
        ssm.apply(&ssm.parameters().await.unwrap(), &documents, "sample", |_, _| ()).await.unwrap();
    })
    .await;
}

pub async fn open(routes: &str, folder: &Path) {
    let documents = documents(folder).await;
    let found: Vec<_> = documents.iter().map(|document| (&*document.text, document.schema.as_deref())).collect();
    assert_eq!(found, [(routes, None), ("{}", Some("any.json"))]);
}
