//! Sessions on any MQTT 5 broker, and the sender that publishes to one. `rumqttc` speaks the protocol.
//!
//! | File | Job |
//! |---|---|
//! | `session` | A session's options, and the `Broker` that they describe |
//! | `dialer`, `tls` | Opening a connection |
//! | `link` | One open connection, which works only while it is awaited |
//! | `subscriber`, `inbox` | The session's own connection, and what it has read |
//! | `publisher` | A connection for each copy that sends |
//! | `sender` | From a message to a publication |

mod dialer;
mod inbox;
mod link;
mod publisher;
mod sender;
mod session;
mod subscriber;
mod tls;

use pontoon_config::Registry;
pub use sender::SessionSenders;
pub use session::MqttSessions;

/// Adds the `mqtt` session, and the `mqtt` sender that has a `session_id`.
pub fn register(registry: Registry) -> Registry {
    registry.with_session(MqttSessions, SessionSenders)
}
