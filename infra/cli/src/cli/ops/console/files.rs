//! The page's files, from inside the binary.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "config.js",
    "dead-letter.js",
    "dead-letters.js",
    "dom.js",
    "format.js",
    "main.js",
    "message.js",
    "replay.js",
    "routes.js",
    "search.js",
    "tasks.js"
];

pub(super) fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, content)| {
        let (path, kind) = match name.rsplit_once('.') {
            Some((_, "html")) => ("", "text/html; charset=utf-8"),
            Some((_, "svg")) => (name, "image/svg+xml"),
            Some((_, "css")) => (name, "text/css; charset=utf-8"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        router.route(&format!("/{path}"), get(async move || ([(CONTENT_TYPE, kind)], content)))
    })
}
