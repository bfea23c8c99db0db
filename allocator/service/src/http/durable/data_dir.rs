//! Opens a data directory, and checks what it is opened with.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::Path;
use std::time::Duration;

use offerwheel::json::Session;
use offerwheel_raft::Store;
use rustls::pki_types::{DnsName, ServerName};

use super::replica::NEEDS_UPGRADE;
use crate::error::{Error, Result};
use crate::http::wire::Wire;

/// The directory in which a [`Service`](crate::Service) keeps its state. No other process can open
/// it while this one has it.
///
/// ```
/// use offerwheel_service::{DataDir, Service};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let shutdown = async {};
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path();
/// let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
/// Service::new().data_dir(DataDir::open(path)?).serve(listener, shutdown).await?;
/// # Ok(())
/// # }
/// ```
pub struct DataDir {
    pub(super) store: Store,
    pub(super) node: u64,
    peers: BTreeMap<u64, String>,
    pub(super) backup: Option<Vec<u8>>,
}

impl DataDir {
    /// Opens the directory of a service that runs alone, and creates it if need be. The service is
    /// node 1 of a group of one.
    ///
    /// # Errors
    /// [`Error::DataDir`] if it is in use, is damaged, has a later format, or belongs to a member
    /// of a larger group. Without the `upgrade` feature, also if offerwheel 0.1 wrote it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_member(path, 1, BTreeMap::<_, String>::new())
    }

    /// Opens the directory of member `node` of a group.
    ///
    /// `peers` has the address at which each member serves its routes, this one included. An
    /// address is a [`SocketAddr`], or text with a host and a port. Host names are looked up at each
    /// connection.
    ///
    /// With an empty directory, the member joins the group, or founds it once every peer has said
    /// that it is empty too.
    ///
    /// ```
    /// use offerwheel_service::DataDir;
    ///
    /// # let directory = tempfile::tempdir()?;
    /// # let path = directory.path();
    /// let peers = [(1, "alloc-1:7070"), (2, "alloc-2:7070"), (3, "alloc-3:7070")];
    /// let second = DataDir::open_member(path, 2, peers.into())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As [`open`](Self::open). Also if the directory is another member's, `peers` lacks `node`, an
    /// address is no host with a port, or there are more than
    /// [`MAX_MEMBERS`](crate::limits::MAX_MEMBERS).
    pub fn open_member(
        path: impl AsRef<Path>,
        node: u64,
        peers: BTreeMap<u64, impl ToString>,
    ) -> Result<Self> {
        let peers = peers.iter().map(|(id, address)| (*id, address.to_string()));
        let peers = BTreeMap::from_iter(peers);
        peers
            .values()
            .try_for_each(|address| host_of(address).map(drop))?;
        let store = Store::open(path.as_ref(), node, peers.clone()).map_err(Error::DataDir)?;
        if cfg!(not(feature = "upgrade"))
            && store.earliest_format().map_err(Error::DataDir)? == Some(1)
        {
            return Err(refuse(NEEDS_UPGRADE));
        }
        Ok(Self {
            store,
            node,
            peers,
            backup: None,
        })
    }

    /// Lets a majority of empty members found the group while some peer is silent. Use it only if
    /// that peer has never run: otherwise its data is left out.
    ///
    /// # Errors
    /// [`Error::DataDir`] if the directory has been used.
    pub fn bootstrap(mut self) -> Result<Self> {
        self.store.allow_bootstrap().map_err(Error::DataDir)?;
        Ok(self)
    }

    /// Sets about how long this member waits for a silent leader before it stands for election.
    /// Give every member the same, and at least five times the round trip between them. The default
    /// is [`DEFAULT_ELECTION_TIMEOUT`](crate::limits::DEFAULT_ELECTION_TIMEOUT).
    ///
    /// # Errors
    /// [`Error::DataDir`] if it is not within [`ELECTION_TIMEOUTS`](crate::limits::ELECTION_TIMEOUTS).
    pub fn election_timeout(mut self, timeout: Duration) -> Result<Self> {
        (self.store.set_election_timeout(timeout)).map_err(Error::DataDir)?;
        Ok(self)
    }

    /// Makes a new directory begin with a saved [`Session`], such as `GET /v1/backup` gives.
    ///
    /// # Errors
    /// [`Error::Allocator`] if `backup` cannot be read. [`Error::DataDir`] if the directory has
    /// been used, or was opened with other peers: those join once the state is restored.
    pub fn restore(mut self, backup: Vec<u8>) -> Result<Self> {
        if !self.store.is_empty() {
            return Err(refuse("a backup is restored only into a new directory"));
        }
        if !self.is_alone() {
            return Err(refuse("a backup is restored without peers"));
        }
        Session::restore(&backup)?;
        self.backup = Some(backup);
        Ok(self)
    }

    pub(in crate::http) fn is_alone(&self) -> bool {
        self.peers.len() <= 1
    }

    /// Checks that the members of the group can speak to one another over `wire`.
    pub(in crate::http) fn check_wire(&self, wire: &Wire) -> Result<()> {
        match wire {
            Wire::Tls(tls) => tls.serve_group_at(host_of(&self.peers[&self.node])?),
            _ => self
                .peers
                .values()
                .try_for_each(|address| wire.check_reach(address)),
        }
    }
}

/// The name that the certificate of the member at `address` must have.
fn host_of(address: &str) -> Result<ServerName<'static>> {
    let host = address.rsplit_once(':').and_then(|(host, port)| {
        port.parse::<NonZeroU16>().ok()?;
        match address.parse::<SocketAddr>() {
            Ok(address) => Some(address.ip().into()),
            Err(_) => DnsName::try_from(host.to_owned())
                .ok()
                .map(ServerName::DnsName),
        }
    });
    host.ok_or_else(|| {
        refuse(&format!(
            "{address:?} is not a host and a port, such as alloc-1:7070"
        ))
    })
}

pub(in crate::http) fn cannot_record() -> Error {
    refuse("a service with one cannot also be recorded")
}

fn refuse(why: &str) -> Error {
    Error::DataDir(io::Error::new(io::ErrorKind::InvalidInput, why))
}

impl std::fmt::Debug for DataDir {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("DataDir").field(&self.store).finish()
    }
}
