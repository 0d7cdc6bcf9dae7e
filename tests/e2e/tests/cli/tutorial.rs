//! The manual's walk-throughs, followed step by step.

use pontoon_e2e::paths::repository;
use regex::Regex;

use crate::Folder;

#[test]
fn each_step_prints_what_the_tutorial_shows() {
    follow("docs/tutorial.md");
}

#[test]
fn each_recipe_prints_what_its_page_shows() {
    follow("docs/recipes.md");
}

#[test]
fn the_walk_through_history_prints_what_its_page_shows() {
    follow("docs/history.md");
}

fn follow(page: &str) {
    let page = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = Regex::new(r"(?s)(?:`([^`\n]+)`:\s+)?```(\w+)\n(.*?)```").unwrap();
    let (folder, mut printed, mut lines_checked) = (Folder::new(), String::new(), 0);
    for block in blocks.captures_iter(&page) {
        match (&block[2], &block[3]) {
            ("yaml" | "json", content) => folder.write(&block[1], content),
            ("sh", commands) => {
                let words = commands.lines().map(|line| line.strip_prefix("pontoon ").expect("a `pontoon` command"));
                printed = words
                    .map(|words| folder.pontoon(&words.replace('\'', "")).exits(0))
                    .map(|ran| ran.stdout + &ran.stderr)
                    .collect();
            }
            ("text", shown) => {
                for line in shown.lines() {
                    let pattern = Vec::from_iter(line.split('…').map(regex::escape)).join(".*");
                    assert!(Regex::new(&pattern).unwrap().is_match(&printed), "{line}\nis not in:\n{printed}");
                    lines_checked += 1;
                }
            }
            (other, _) => panic!("nothing checks a `{other}` block"),
        }
    }
    assert!(lines_checked > 5);
}
