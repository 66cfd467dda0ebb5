//! The token with which an App acts as itself, signed with its private key.

use std::time::Duration;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::slot::Slot;
use crate::error::{Attempt, Result};
use crate::forge::connection::{Issuer, Pass};

pub struct Signer {
    /// The App's id, which is a number, or its client id.
    id: Value,
    key: EncodingKey,
    /// Used for as long as it lasts, because an ETag holds for one token only.
    signed: Slot,
}

impl Signer {
    pub fn new(id: &str, pem: &str) -> Result<Self> {
        let id = id.trim().parse::<u64>().map_or_else(|_| id.trim().into(), Value::from);
        // Some places for secrets take only one line.
        let key = EncodingKey::from_rsa_pem(pem.trim().replace("\\n", "\n").as_bytes());
        let signer = key.trying_to("read the App's key").map(|key| Self { id, key, signed: Slot::default() });
        // A public key can be read too, and fails only in use.
        (signer.and_then(|signer| signer.sign().map(|_| signer))).map_err(|error| {
            error.hint("give the private key from the App's settings, as the whole `.pem` file")
        })
    }

    /// GitHub allows ten minutes. A minute at each end is left for clocks that disagree.
    fn sign(&self) -> Result<(Pass, Timestamp)> {
        let start = Timestamp::now() - SignedDuration::from_mins(1);
        let expiry = start + SignedDuration::from_mins(10);
        let claims = json!({ "iss": self.id, "iat": start.as_second(), "exp": expiry.as_second() });
        let token = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key);
        Ok((Pass { token: token.trying_to("sign with the App's key")?, installation: None }, expiry))
    }
}

#[async_trait]
impl Issuer for Signer {
    async fn pass(&self, life: Duration) -> Result<Pass> {
        self.signed.lasting(life, async { self.sign() }).await
    }

    async fn withdraw(&self, refused: &Pass) -> bool {
        self.signed.withdraw(refused).await;
        true
    }
}
