//! How a service's bytes travel: to its clients, and between the members of its group.

use std::net::IpAddr;

use axum::http::uri::Authority;

use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(super) enum Wire {
    /// The default is plain HTTP, which is allowed only within this machine.
    #[default]
    Loopback,
    Plaintext,
    #[cfg(feature = "tls")]
    Tls(super::tls::Tls),
}

impl Wire {
    /// Refuses to carry tokens in the clear to or from `address`, unless that was asked for.
    pub(super) fn check_reach(&self, address: &str) -> Result<()> {
        if matches!(self, Self::Loopback) && !names_loopback(address) {
            return Err(Error::TlsRequired(address.to_owned()));
        }
        Ok(())
    }

    #[cfg(feature = "raft")]
    pub(super) fn url(&self, address: &str, path: &str) -> String {
        match self {
            Self::Loopback | Self::Plaintext => format!("http://{address}{path}"),
            Self::Tls(_) => format!("https://{address}{path}"),
        }
    }
}

/// Whether `host`, which may have a port, is `localhost` or a loopback address.
pub(super) fn names_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name
            .parse::<IpAddr>()
            .is_ok_and(|address| address.to_canonical().is_loopback())
}
