//! The console on a local run: who it answers, and a large DLQ by keyboard.

use fantoccini::key::Key;
use pontoon_e2e::browser::Browser;
use pontoon_e2e::console::Console;
use serde_json::json;

use crate::Folder;

fn with_dead_letters(count: usize) -> Folder {
    let small = "processors: [{ id: small, type: validate, options: { max_bytes: 1 } }]";
    let folder = Folder::with_route("processors: [small]", small);
    folder.write("input.jsonl", String::from_iter((0..count).map(|number| format!("order {number}.\n"))));
    folder.pontoon("run routes.yaml --input input.jsonl").exits(0);
    folder
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

fn purge(url: &str) -> reqwest::RequestBuilder {
    let order = json!({ "title": "", "options": { "filter": {}, "newest": "2100-01-01T00:00:00Z" } });
    client().post(format!("{url}api/purge")).header("content-type", "application/json").body(order.to_string())
}

#[tokio::test]
async fn it_answers_only_its_own_page_at_the_url_that_it_printed() {
    let folder = with_dead_letters(1);
    let Console { url, .. } = &Console::start(folder.command("console")).await;
    let (origin, _) = url.trim_end_matches('/').rsplit_once('/').unwrap();
    assert!(origin.starts_with("http://127.0.0.1:"));
    let page = client().get(url).send().await.unwrap();
    assert!(
        page.status() == 200
            && page.headers()["content-security-policy"].to_str().unwrap().contains("default-src 'none'")
    );

    for request in [
        client().get(origin),
        client().get(format!("{origin}/main.js")),
        purge(&format!("{origin}/")),
        purge(&format!("{origin}/{}/", "0".repeat(32))),
        purge(url).header("host", origin.replace("http://127.0.0.1", "rebound.example")),
        purge(url).header("origin", "http://elsewhere.example"),
        purge(url).header("origin", "http://127.0.0.1:1"),
        purge(url).header("origin", "null"),
    ] {
        assert_eq!(request.send().await.unwrap().status(), 403);
    }
    let as_a_form = client().post(format!("{url}api/purge")).header("content-type", "text/plain").body("{}");
    assert_eq!(as_a_form.send().await.unwrap().status(), 415);
    folder.pontoon("dlq summary").says(&["1 dead letter."]);
    assert_eq!(purge(url).header("origin", origin).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn read_only_refuses_every_change_and_a_large_group_is_read_a_page_at_a_time() {
    let folder = with_dead_letters(5100);
    let console = Console::start(folder.command("console --read-only")).await;
    for change in ["pause", "redrive", "purge", "replay"] {
        let refused = client().post(format!("{}api/{change}", console.url)).send().await.unwrap();
        assert!(refused.status() == 403 && refused.text().await.unwrap().contains("--read-only"));
    }

    let browser = Browser::open(&format!("{}#dead-letters", console.url)).await;
    browser.sees("body", &["read-only", "5,100 dead letters"]).await;
    let (tab, enter, down) = (Key::Tab, Key::Enter, Key::Down);
    browser.press(&format!("{tab}{tab}{enter}")).await;
    browser.sees(".letters", &["order 49.", "Page 1"]).await;
    browser.press(&format!("{tab}{down}{down}")).await;
    browser.sees(".letters [aria-current]", &["order 2."]).await;
    browser.press(&format!("{tab}{enter}")).await;
    browser.sees(".letters", &["order 50.", "Page 2"]).await;
    let shown = "return [document.querySelectorAll('li').length, /Redrive|Purge/.test(document.body.innerText)]";
    assert_eq!(browser.script(shown).await, json!([50, false]));

    browser.click("Replay").await;
    browser.sees("main", &["No route has an archive"]).await;
    drop(console);
    browser.click("Config").await;
    browser.sees("[role=alert]", &["The console does not answer", "Try again"]).await;
}
