//! A route through the `schema` processor, asked about many bodies at once.

use pontoon_core::Class;
use pontoon_testkit::TestBridge;
use serde_json::{Value, json};

use crate::support::bridge;

/// A refusal holds the dead letter's error.
pub type Verdict = Result<(), String>;

pub struct Checker(TestBridge);

impl Checker {
    pub async fn new(options: Value) -> Self {
        Self(bridge("schema", &options.to_string()).await)
    }

    /// Guesses no base64, so that the walker sees the same bytes as the library.
    pub async fn binary(format: &str, schema: &str) -> Self {
        Self::new(json!({ "format": format, "schema": schema, "encoding": "binary" })).await
    }

    pub async fn verdicts(&self, bodies: &[Vec<u8>]) -> Vec<Verdict> {
        let ids: Vec<_> = bodies.iter().map(|body| self.0.push(body.clone())).collect();
        let mut settled = self.0.poll().await;
        let verdict = |id| {
            let Some(fault) = settled.swap_remove(id).expect("the bodies fit one batch").fault else { return Ok(()) };
            assert_eq!(fault.class, Class::Poison, "{fault}");
            Err(fault.detail.to_string())
        };
        ids.iter().map(verdict).collect()
    }

    pub async fn verdict(&self, body: &[u8]) -> Verdict {
        self.verdicts(&[body.to_vec()]).await.remove(0)
    }

    pub async fn assert_accepts(&self, bodies: &[Vec<u8>], schema: &str) {
        for (body, verdict) in bodies.iter().zip(self.verdicts(bodies).await) {
            assert_eq!(verdict, Ok(()), "{body:02x?} under {schema}");
        }
    }
}

/// The verdict on a body that has `flaw` at `path`.
pub fn refused(path: &str, flaw: &str) -> Verdict {
    Err(format!("at {path}: {flaw}"))
}
