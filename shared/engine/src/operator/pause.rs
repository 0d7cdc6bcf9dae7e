//! Pausing a route or one of its bindings. The pause is kept in the head, so no edit of the documents undoes it. Every
//! copy learns of it within the config's TTL.

use super::{Error, check_names};
use crate::Bridge;
use crate::config::snapshot::{Head, pause_name};

impl Bridge {
    /// Pauses or resumes a route. Returns whether it is now paused: a route whose document says `paused` stays so.
    pub async fn set_paused(&self, route: &str, paused: bool) -> Result<bool, Error> {
        self.set_pause(route, None, paused).await
    }

    /// Pauses or resumes one binding. Returns whether it is now paused: a binding of a paused route stays so.
    pub async fn set_binding_paused(&self, route: &str, binding: &str, paused: bool) -> Result<bool, Error> {
        self.set_pause(route, Some(binding), paused).await
    }

    /// Those of a route's bindings that are paused by themselves, and so stay paused when it is resumed.
    pub async fn paused_bindings(&self, route: &str) -> Result<Vec<String>, Error> {
        Ok(self.config.head().await?.paused_bindings(route).map(String::from).collect())
    }

    async fn set_pause(&self, route: &str, binding: Option<&str>, paused: bool) -> Result<bool, Error> {
        let active = self.newest_config().await?;
        let name = binding.map_or_else(|| route.to_owned(), |binding| pause_name(route, binding));
        if !active.head.paused.contains(&name) {
            check_names(&active, route, binding)?;
        }
        let edit = |head: &mut Head| {
            head.paused.remove(&name);
            head.paused.extend(paused.then(|| name.clone()));
        };
        self.config.amend(edit).await?;
        let by_its_route = binding.is_some() && active.is_paused(route);
        Ok(paused || by_its_route || active.route(route).is_some_and(|route| route.paused))
    }
}
