//! The ends of a relay's connections. They look for tokens in the bytes on the wire, and speak TLS
//! if the group does, so that the relay still sees whole messages.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};

use super::group::{Group, TOKEN};
use crate::certificates::provider;

pub(super) type Link = Box<dyn Duplex>;

pub(super) trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

#[derive(Clone)]
pub(super) struct Tap {
    tls: Option<(Arc<ServerConfig>, Arc<ClientConfig>)>,
    has_read_token: Arc<AtomicBool>,
}

struct Tapped {
    socket: TcpStream,
    /// The end of what was read before, since a token may lie across two reads.
    recent: Vec<u8>,
    has_read_token: Arc<AtomicBool>,
}

impl Tap {
    pub(super) fn of(group: &Group) -> Self {
        let tls = group.is_secure.then(|| {
            let file = |name| group.folder.path().join(name);
            let [certificate, authority] = ["cert.pem", "ca.pem"]
                .map(|name| CertificateDer::from_pem_file(file(name)).unwrap());
            let key = PrivateKeyDer::from_pem_file(file("key.pem")).unwrap();
            let server = ServerConfig::builder_with_provider(provider());
            let server = server
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth();
            let server = server.with_single_cert(vec![certificate], key).unwrap();
            let mut roots = RootCertStore::empty();
            roots.add(authority).unwrap();
            let client = ClientConfig::builder_with_provider(provider());
            let client = client
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_root_certificates(roots);
            (server.into(), client.with_no_client_auth().into())
        });
        Self {
            tls,
            has_read_token: Arc::default(),
        }
    }

    /// Whether anyone has sent a token in the clear. The team's has the members' as a part.
    pub(super) fn has_read_token(&self) -> bool {
        self.has_read_token.load(SeqCst)
    }

    pub(super) fn accept(&self, socket: TcpStream) -> Link {
        let socket = self.tapped(socket);
        match self.tls.clone() {
            Some((config, _)) => Box::new(StreamOwned::new(
                ServerConnection::new(config).unwrap(),
                socket,
            )),
            None => Box::new(socket),
        }
    }

    pub(super) fn connect(&self, socket: TcpStream) -> Link {
        let host = socket.local_addr().unwrap().ip().into();
        let socket = self.tapped(socket);
        match self.tls.clone() {
            Some((_, config)) => Box::new(StreamOwned::new(
                ClientConnection::new(config, host).unwrap(),
                socket,
            )),
            None => Box::new(socket),
        }
    }

    fn tapped(&self, socket: TcpStream) -> Tapped {
        let _ = socket.set_nodelay(true);
        Tapped {
            socket,
            recent: Vec::new(),
            has_read_token: Arc::clone(&self.has_read_token),
        }
    }
}

impl Read for Tapped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.socket.read(buffer)?;
        self.recent.extend_from_slice(&buffer[..length]);
        if String::from_utf8_lossy(&self.recent).contains(TOKEN) {
            self.has_read_token.store(true, SeqCst);
        }
        self.recent
            .drain(..self.recent.len().saturating_sub(TOKEN.len()));
        Ok(length)
    }
}

impl Write for Tapped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}
