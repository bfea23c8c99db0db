//! The flags that have the service speak HTTPS.

use std::path::PathBuf;

use offerwheel_service::{Result, Tls};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct TlsArgs {
    /// Speak HTTPS with this certificate, in PEM form. SIGHUP reads the TLS files again
    #[arg(long, value_name = "FILE", requires = "tls_key", conflicts_with_all = ["plaintext", "demo"])]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The authorities that have signed the certificates of a group's members
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_ca: Option<PathBuf>,
}

impl TlsArgs {
    pub(super) fn load(&self) -> Result<Option<Tls>> {
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        let loaded = files.map(|(certificate, key)| match &self.tls_ca {
            Some(authorities) => Tls::load_with_ca(certificate, key, authorities),
            None => Tls::load(certificate, key),
        });
        loaded.transpose()
    }
}

pub(super) fn reload(tls: &Tls) {
    match tls.reload() {
        Ok(()) => tracing::info!("the certificates have been read again"),
        Err(error) => tracing::error!("the certificates stay as they were: {error}"),
    }
}
