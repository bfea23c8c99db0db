//! A service's certificate, its key, and the authorities that it trusts.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore, ServerConfig};

use crate::error::{Error, Result};
use crate::limits::MAX_PEM_BYTES;
use crate::lock::lock;

/// The files with which a [`Service`](crate::Service) speaks HTTPS, all in PEM form. Clones share
/// what was read, so keep one to [`reload`](Self::reload) it.
///
/// ```no_run
/// use offerwheel_service::{Service, Tls};
///
/// let tls = Tls::load("cert.pem", "key.pem")?;
/// let service = Service::new().tls(tls.clone());
///
/// // After the certificate has been renewed:
/// tls.reload()?;
/// # Ok::<(), offerwheel_service::Error>(())
/// ```
#[derive(Clone)]
pub struct Tls(Arc<TlsInner>);

struct TlsInner {
    files: Files,
    /// The host at which the other members of a group reach this one.
    member_host: OnceLock<ServerName<'static>>,
    loaded: Mutex<Loaded>,
}

#[derive(Debug)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
    authorities: Option<PathBuf>,
}

struct Loaded {
    server: Arc<ServerConfig>,
    #[cfg(feature = "raft")]
    client: Arc<rustls::ClientConfig>,
    /// The certificates are kept, so that they can be checked once the member's host is known.
    #[cfg(feature = "raft")]
    chain: Vec<CertificateDer<'static>>,
    #[cfg(feature = "raft")]
    roots: Arc<RootCertStore>,
}

impl Tls {
    /// Reads a certificate, followed by any intermediate ones, and its private key.
    ///
    /// # Errors
    /// [`Error::TlsFile`] if a file cannot be read or holds something else, the key is another
    /// certificate's, or the certificate is not valid at this time.
    pub fn load(certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Result<Self> {
        Self::of(Files {
            certificate: certificate.into(),
            key: key.into(),
            authorities: None,
        })
    }

    /// As [`load`](Self::load), for a member of a group. It trusts another member if one of
    /// `authorities` has signed a certificate for that member's host.
    ///
    /// # Errors
    /// Those of [`load`](Self::load).
    pub fn load_with_ca(
        certificate: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
        authorities: impl Into<PathBuf>,
    ) -> Result<Self> {
        Self::of(Files {
            certificate: certificate.into(),
            key: key.into(),
            authorities: Some(authorities.into()),
        })
    }

    fn of(files: Files) -> Result<Self> {
        Ok(Self(Arc::new(TlsInner {
            loaded: Mutex::new(files.load(None)?),
            files,
            member_host: OnceLock::new(),
        })))
    }

    /// Reads the files again, for new connections. Those that are open go on.
    ///
    /// # Errors
    /// Those of [`load`](Self::load), and in a group if the other members would not trust the new
    /// certificate. Then all that was read before stays.
    pub fn reload(&self) -> Result<()> {
        let loaded = self.0.files.load(self.0.member_host.get())?;
        *lock(&self.0.loaded) = loaded;
        Ok(())
    }

    pub(super) fn acceptor(&self) -> tokio_rustls::TlsAcceptor {
        Arc::clone(&lock(&self.0.loaded).server).into()
    }

    #[cfg(feature = "raft")]
    pub(super) fn client_config(&self) -> Arc<rustls::ClientConfig> {
        Arc::clone(&lock(&self.0.loaded).client)
    }

    /// Checks that the other members would trust the certificate for `host`. Every later
    /// [`reload`](Self::reload) checks that too.
    #[cfg(feature = "raft")]
    pub(super) fn serve_group_at(&self, host: ServerName<'static>) -> Result<()> {
        if self.0.files.authorities.is_none() {
            let what = "the certificate of the authority that signed the others' (`--tls-ca`)";
            return Err(Error::MemberNeeds(what));
        }
        let host = self.0.member_host.get_or_init(|| host);
        let loaded = lock(&self.0.loaded);
        check(&loaded.chain, &loaded.roots, Some(host))
            .map_err(|why| fault(&self.0.files.certificate, why))
    }
}

impl Files {
    fn load(&self, member_host: Option<&ServerName<'_>>) -> Result<Loaded> {
        let chain = certificates(&self.certificate)?;
        let key = PrivateKeyDer::from_pem_slice(&read(&self.key)?);
        // The parser's own message could quote a line of the key.
        let key = key.map_err(|_| {
            fault(
                &self.key,
                "expected a private key in PEM form, without a passphrase",
            )
        })?;
        let mut roots = RootCertStore::empty();
        if let Some(path) = &self.authorities {
            for certificate in certificates(path)? {
                roots.add(certificate).map_err(|why| fault(path, why))?;
            }
        }
        let roots = Arc::new(roots);
        check(&chain, &roots, member_host).map_err(|why| fault(&self.certificate, why))?;

        let provider = Arc::new(provider());
        let server = ServerConfig::builder_with_provider(Arc::clone(&provider))
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_no_client_auth()
                    .with_single_cert(chain.clone(), key)
            })
            .map_err(|why| match why {
                rustls::Error::InconsistentKeys(_) => {
                    let certificate = self.certificate.display();
                    fault(
                        &self.key,
                        format!("it is not the key of the first certificate in {certificate}"),
                    )
                }
                why => fault(&self.key, why),
            })?;
        Ok(Loaded {
            server: server.into(),
            #[cfg(feature = "raft")]
            client: rustls::ClientConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()
                .expect("the server has the same versions")
                .with_root_certificates(Arc::clone(&roots))
                .with_no_client_auth()
                .into(),
            #[cfg(feature = "raft")]
            chain,
            #[cfg(feature = "raft")]
            roots,
        })
    }
}

/// The provider is named, since a program may have built rustls with more than one.
#[allow(
    deprecated,
    reason = "it has no post-quantum key exchange, but aws-lc takes minutes to build"
)]
fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// Checks our own certificate as a peer will, so that a fault is reported on the machine that has
/// the file.
fn check(
    chain: &[CertificateDer<'_>],
    roots: &RootCertStore,
    member_host: Option<&ServerName<'_>>,
) -> Result<(), String> {
    let own = ParsedCertificate::try_from(&chain[0]).map_err(|why| why.to_string())?;
    let algorithms = provider().signature_verification_algorithms.all;
    let signed = verify_server_cert_signed_by_trust_anchor(
        &own,
        roots,
        &chain[1..],
        UnixTime::now(),
        algorithms,
    );
    match (signed, member_host) {
        (
            Err(rustls::Error::InvalidCertificate(
                why @ (CertificateError::ExpiredContext { .. }
                | CertificateError::NotValidYetContext { .. }),
            )),
            _,
        ) => Err(why.to_string()),
        // Outside a group nothing more can be checked, since we do not know whom the clients trust.
        (_, None) => Ok(()),
        (signed, Some(host)) => signed
            .and_then(|()| verify_server_name(&own, host))
            .map_err(|why| {
                let host = host.to_str();
                format!(
                    "the other members would not trust it ({why}); it must name {host}, be signed \
                     by one of the authorities, and not be an authority's own"
                )
            }),
    }
}

/// Reads the certificates in a file, of which there must be at least one.
fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    let all = all.ok().filter(|all| !all.is_empty());
    all.ok_or_else(|| fault(path, "expected certificates in PEM form, saved as UTF-8"))
}

/// Reads a file, without the byte-order marks and indents that saving and pasting put before its
/// lines.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_PEM_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|why| fault(path, why))?;
    if bytes.len() > MAX_PEM_BYTES {
        return Err(fault(
            path,
            format!("it is past the limit of {MAX_PEM_BYTES} bytes"),
        ));
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines = text
        .lines()
        .map(|line| line.trim_start_matches('\u{feff}').trim());
    Ok(Vec::from_iter(lines).join("\n").into())
}

fn fault(path: &Path, why: impl ToString) -> Error {
    Error::TlsFile {
        path: path.to_owned(),
        why: why.to_string(),
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tls").field(&self.0.files).finish()
    }
}
