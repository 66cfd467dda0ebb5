//! What the command line cannot show. The scenarios are in `tests/cli/api_agent.rs`.

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::agent::Provider;
use crate::fake_model::{FakeModel, Turn, in_order};

fn surroundings(model: &FakeModel, provider: Provider) -> (TempDir, Shell, Access) {
    let folder = tempfile::tempdir().unwrap();
    let shell = Shell::new(folder.path().into(), folder.path().into());
    (folder, shell, Access { provider, base_url: model.url(), token: "made-up-token".into() })
}

async fn converse(model: &FakeModel, provider: Provider, request: &Request) -> Result<Said, Fault> {
    let (_folder, shell, access) = surroundings(model, provider);
    Api.converse(&shell, Some(&access), request, &mut |_| {}).await
}

#[tokio::test]
async fn a_steering_message_follows_the_round_and_is_never_left_unread() {
    for provider in Provider::ALL {
        let steering = Steering::default();
        let (handle, mut messages) = (steering.clone(), ["Turn left", "Now right"].into_iter());
        let look = Turn::tool("glob", json!({"pattern": "*"}));
        let mut next = in_order([look, Turn::text("Too soon."), Turn::text("Done.")]);
        let model = FakeModel::answering(move |_| {
            messages.next().into_iter().for_each(|message| handle.steer(message));
            next()
        });
        let ((_folder, shell, access), request) = (surroundings(&model, provider), Request::default());
        let setting =
            Setting { access: &access, request: &request, profile: Profile::of(provider), observe: &|_| {} };
        let (environment, client) = (Environment::new(&shell, &request), Model::new(&setting, None).unwrap());
        let mut session = Session::new(&setting, environment, client, 0).await;
        (session.steering, session.history) = (steering, vec![ChatMessage::user("Work")]);
        assert_eq!(session.work().await.unwrap(), "Done.");
        let last = model.requests()[2].body.to_string();
        let places = ["[Nothing matches.]", "Turn left", "Too soon.", "Now right"]
            .map(|text| last.find(text).unwrap());
        assert!(places.is_sorted(), "{last}");
    }
}

#[tokio::test]
async fn a_fault_is_typed_and_only_a_passing_one_is_tried_again() {
    for (turn, kind, requests) in [
        (Turn::error(401), FaultKind::Authentication, 1),
        (Turn::error(400), FaultKind::Other, 1),
        (Turn::refusal(), FaultKind::Refusal, 1),
        (Turn::error(503).header("retry-after", "0"), FaultKind::Transient, 3),
        (Turn::error(429).header("retry-after", "3600"), FaultKind::Transient, 1),
    ] {
        for provider in Provider::ALL {
            let model = FakeModel::playing([turn.clone()]);
            // In OpenAI's responses, only the proxy sees a refusal.
            let name = (provider == Provider::OpenAi).then(|| "gpt-4.1".into());
            let fault =
                converse(&model, provider, &Request { model: name, ..Request::default() }).await.unwrap_err();
            assert_eq!((fault.kind, model.requests().len()), (kind, requests), "{provider}: {fault}");
        }
    }
}
