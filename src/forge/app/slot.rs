//! Keeping a token for as long as it lasts.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::error::Result;
use crate::forge::connection::Pass;

/// A token and its expiry. Callers queue here while one of them renews it.
#[derive(Default)]
pub struct Slot(Mutex<Option<(Pass, Timestamp)>>);

impl Slot {
    pub async fn lasting(
        &self,
        life: Duration,
        renew: impl Future<Output = Result<(Pass, Timestamp)>>,
    ) -> Result<Pass> {
        let mut held = self.0.lock().await;
        match &*held {
            Some((pass, expiry)) if *expiry > Timestamp::now() + life => Ok(pass.clone()),
            _ => Ok(held.insert(renew.await?).0.clone()),
        }
    }

    pub async fn withdraw(&self, refused: &Pass) {
        self.0.lock().await.take_if(|(pass, _)| pass.token == refused.token);
    }

    pub fn is_live(&self) -> bool {
        self.0
            .try_lock()
            .is_ok_and(|held| held.as_ref().is_some_and(|(_, expiry)| *expiry > Timestamp::now()))
    }
}
