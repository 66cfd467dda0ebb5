//! An App's tokens.

use std::collections::HashSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::mock::{KEY, Mock, demo, installation, say, sha, token, usual};
use crate::forge::{Account, Credentials, Kind, RepoName};

const MINT: &str = "POST /app/installations/1/access_tokens";

#[tokio::test]
async fn a_key_is_checked_before_any_request() {
    let refusal = |kind, key: &str| {
        let credentials = Credentials::App { id: "7".into(), key: key.into() };
        Account::connect(kind, "http://127.0.0.1", None, credentials).err().map(|error| error.in_full())
    };
    assert_eq!(refusal(Kind::Github, &KEY.replace('\n', "\\n")), None);
    assert!(refusal(Kind::Github, "key.pem").unwrap().ends_with("the whole `.pem` file"));
    assert!(refusal(Kind::Gitea, &KEY).unwrap().starts_with("Gitea has no Apps"));
}

#[tokio::test]
async fn one_narrow_token_serves_every_use_of_a_repository() {
    let granted = json!({ "contents": "read", "issues": "write", "members": "write", "workflows": "write" });
    let mock = Mock::start(move |asked| match asked.route.as_str() {
        "GET /installation" => installation(1, &granted),
        _ => usual(asked),
    })
    .await;
    let account = mock.app();
    let (one, other) = (demo(&account), demo(&account));
    let (remote, _) = tokio::try_join!(one.git_access(), other.repository()).unwrap();
    assert_eq!(remote.token, "minted");

    let [mint] = mock.asked(MINT).try_into().unwrap();
    let permissions = json!({ "contents": "read", "issues": "write", "members": "read", "metadata": "read" });
    assert_eq!(mint.body, json!({ "repositories": ["demo"], "permissions": permissions }));
    let claims = BASE64_URL_SAFE_NO_PAD.decode(mint.token.split('.').nth(1).unwrap()).unwrap();
    let (claims, now): (Value, _) = (serde_json::from_slice(&claims).unwrap(), Timestamp::now().as_second());
    assert!(claims["iat"].as_i64().unwrap() <= now - 60 && claims["exp"].as_i64().unwrap() < now + 600);
}

#[tokio::test]
async fn git_gets_neither_a_token_near_its_end_nor_a_revoked_one() {
    for (first, minutes) in [("ending", 9), ("revoked", 60)] {
        let mut tokens = [token(first, minutes), token("fresh", 60)].into_iter();
        let mock = Mock::start(move |asked| match asked.route.as_str() {
            MINT => tokens.next().unwrap(),
            _ if asked.token == "revoked" => say(401, ()),
            _ => usual(asked),
        });
        let forge = demo(&mock.await.app());
        forge.repository().await.unwrap();
        assert_eq!(forge.git_access().await.unwrap().token, "fresh");
    }
}

#[tokio::test]
async fn a_token_is_replaced_once_for_each_try_and_the_trouble_may_pass() {
    let mock = Mock::start(|asked| if asked.token == "minted" { say(401, ()) } else { usual(asked) }).await;
    assert!(demo(&mock.app()).close_issue(1).await.unwrap_err().may_pass());
    assert_eq!(mock.asked(MINT).len(), 4);
}

#[tokio::test]
async fn a_new_token_is_given_a_moment_to_become_known() {
    let mut refusals = 0..2;
    let mock = Mock::start(move |asked| match asked.route.as_str() {
        "GET" if refusals.next().is_some() => say(401, ()),
        _ => usual(asked),
    });
    demo(&mock.await.app()).repository().await.unwrap();
}

#[tokio::test]
async fn a_repository_is_followed_to_another_installation_until_it_has_none() {
    let mut homes = [installation(1, &json!({})), installation(2, &json!({}))].into_iter();
    let mut may_see = vec!["minted", "moved"];
    let mock = Mock::start(move |asked| match asked.route.as_str() {
        "GET /installation" => homes.next().unwrap_or_else(|| say(404, ())),
        "POST /app/installations/2/access_tokens" => token("moved", 60),
        "GET" if may_see.extract_if(.., |token| *token == asked.token).count() == 0 => say(404, ()),
        _ => usual(asked),
    })
    .await;
    let forge = demo(&mock.app());
    forge.repository().await.unwrap();
    forge.repository().await.unwrap();
    assert_eq!(forge.repository().await.unwrap_err().to_string(), "the App is not installed on alice/demo");
    assert!(forge.issue(1).await.is_err(), "a missing installation is not a missing issue");
}

#[tokio::test]
async fn each_installation_has_its_own_list_and_its_own_limit() {
    let mock = Mock::start(|asked| match asked.route.as_str() {
        "GET /app/installations" => {
            let found = |id| json!({ "id": id, "permissions": {}, "suspended_at": (id == 4).then_some(Timestamp::UNIX_EPOCH) });
            say(200, [1, 2, 3, 4].map(found))
        }
        "GET /installation/repositories" if asked.token == "2" => say(429, ()).with("retry-after", "1800"),
        "GET /installation/repositories" => {
            say(200, json!({ "repositories": [{ "full_name": format!("owner/{}", asked.token) }] }))
        }
        mint => token(mint.split('/').nth(3).unwrap(), 60),
    })
    .await;
    let (account, names) = (mock.app(), ["owner/1", "owner/3"].map(|name| RepoName::parse(name).unwrap()));
    let installed_on = async || {
        let found = std::sync::Mutex::new(HashSet::new());
        account.installed_on(&|name| assert!(found.lock().unwrap().insert(name))).await.unwrap();
        found.into_inner().unwrap()
    };
    assert_eq!(installed_on().await, names.clone().into());
    assert_eq!(mock.asked(MINT)[0].body, json!({ "permissions": { "metadata": "read" } }));
    mock.statuses();
    assert_eq!(installed_on().await, names.into());
    assert_eq!(mock.statuses(), [304; 3]);
}

#[tokio::test]
async fn a_commit_that_the_forge_did_not_sign_is_an_error() {
    let mock = Mock::start(|asked| match asked.route.as_str() {
        "POST /git/commits" => {
            say(201, json!({ "sha": sha('c'), "verification": { "verified": false, "reason": "unsigned" } }))
        }
        _ => usual(asked),
    });
    let error = demo(&mock.await.app()).make_commit("Fix", sha('a'), &[sha('b')]).await.unwrap_err();
    assert_eq!(error.to_string(), "the forge did not sign the commit that it made (unsigned)");
}
