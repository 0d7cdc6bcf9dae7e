//! Headless Chromium, driven as a person would use it: by the words on the page.

use std::fs;
use std::path::PathBuf;

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};

use crate::paths::built;
use crate::server::{Server, free_port};
use crate::wait::eventually;

/// The resolver rule keeps the browser's own calls on loopback too.
const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,900",
];

pub struct Browser {
    client: Client,
    _driver: Server,
}

impl Browser {
    pub async fn open(url: &str) -> Self {
        let (port, mut command) = (free_port(), std::process::Command::new("chromedriver"));
        let driver = Server::start("ChromeDriver", command.arg(format!("--port={port}")), port).await;
        // Chromium's sandbox does not start as root.
        let is_root = fs::metadata("/proc/self").is_ok_and(|own| std::os::unix::fs::MetadataExt::uid(&own) == 0);
        let flags = Vec::from_iter(FLAGS.iter().copied().chain(is_root.then_some("--no-sandbox")));
        let capabilities = [("goog:chromeOptions".to_owned(), json!({ "args": flags }))].into_iter().collect();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let client = builder.capabilities(capabilities).connect(&format!("http://127.0.0.1:{port}")).await;
        let browser = Self { client: client.expect("Chromium starts"), _driver: driver };
        browser.client.goto(url).await.expect("the page loads");
        browser
    }

    pub async fn script(&self, body: &str) -> Value {
        self.client.execute(body, Vec::new()).await.expect("the script runs")
    }

    /// Waits until the element that `selector` finds shows all of `words`.
    pub async fn sees(&self, selector: &str, words: &[&str]) {
        let (script, mut last) =
            (format!("return document.querySelector({})?.innerText", json!(selector)), Value::Null);
        let look = async || {
            let text = self.script(&script).await;
            if text != last {
                println!("`{selector}` shows {}", pontoon_core::text::shorten(&text.to_string(), 600));
            }
            last = text;
            words.iter().all(|word| last.as_str().is_some_and(|text| text.contains(word))).then_some(())
        };
        eventually(&format!("{words:?} in `{selector}`"), look).await;
    }

    /// Clicks the button or link with this name, in the dialog if one is open.
    pub async fn click(&self, name: &str) {
        let named = format!(r#"*[self::button or self::a][normalize-space() = "{name}" or @aria-label = "{name}"]"#);
        let path = format!("//dialog//{named} | //body[not(dialog)]//{named}");
        eventually(&format!("a click on {name}"), async || self.find(&path).await?.click().await.ok()).await;
    }

    /// Replaces what the field with this label holds.
    pub async fn fill(&self, label: &str, text: &str) {
        let path = format!(r#"//label[span = "{label}"]/*[self::input or self::textarea]"#);
        let field = eventually(&format!("the field {label}"), async || self.find(&path).await).await;
        field.clear().await.and(field.send_keys(text).await).expect("the field takes text");
    }

    /// Types to whatever has the focus.
    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|value| [KeyAction::Down { value }, KeyAction::Up { value }]);
        let keyboard = strokes.fold(KeyActions::new("keyboard".into()), KeyActions::then);
        self.client.perform_actions(keyboard).await.expect("the keys are pressed");
    }

    async fn find(&self, path: &str) -> Option<Element> {
        self.client.find(Locator::XPath(path)).await.ok()
    }

    /// Saves the page as `target/screenshots/NAME.png`, for people to look at.
    pub async fn screenshot(&self, name: &str) {
        let folder: PathBuf = built("pontoon").with_file_name("../screenshots");
        let page = self.client.find(Locator::Css("body")).await.expect("a page");
        let picture = page.screenshot().await.expect("a screenshot");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("{name}.png")), picture))
            .expect("a file");
    }
}
