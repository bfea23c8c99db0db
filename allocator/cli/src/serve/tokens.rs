//! The flags that say who may call the service, and their files.
//!
//! A secret may have been typed anywhere in such a file, so messages quote nothing from it but the
//! tokens' names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use offerwheel::json::Team;
use offerwheel_service::limits::MAX_TOKEN_BYTES;
use offerwheel_service::{Scope, Service, Token, Tokens};
use toml::{Spanned, Table, Value};

use crate::limits::MAX_TOKENS_FILE_BYTES;
use crate::policy::role_named;
use crate::text::source::{Source, line_at};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct TokenArgs {
    /// A file with an admin's bearer token. The members of a group present it to one another
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A TOML file of named tokens, each with a scope: admin, read or team. SIGHUP reads it again
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    tokens: Option<PathBuf>,
}

/// What those files held when they were last read.
pub(super) struct Access {
    /// The text of `--token-file`.
    pub(super) secret: Option<String>,
    own: Option<Token>,
    named: Option<(PathBuf, Tokens)>,
}

type Entry = (String, Token, Scope);

impl TokenArgs {
    pub(super) fn read(&self) -> Result<Access> {
        let own = self
            .token_file
            .as_deref()
            .map(|path| read_own(path).with_context(|| format!("no token in {}", path.display())));
        let (secret, own) = own.transpose()?.unzip();
        let named = self.tokens.as_ref().map(|path| {
            let tokens = Tokens::new(read_named(path, own.as_ref())?);
            anyhow::Ok((
                path.clone(),
                tokens.with_context(|| path.display().to_string())?,
            ))
        });
        let named = named.transpose()?;
        Ok(Access { secret, own, named })
    }
}

impl Access {
    pub(super) fn guard(&self, mut service: Service) -> Service {
        if let Some(token) = &self.own {
            service = service.token(token.clone());
        }
        if let Some((_, tokens)) = &self.named {
            service = service.tokens(tokens.clone());
        }
        service
    }

    pub(super) fn can_reload(&self) -> bool {
        self.named.is_some()
    }

    pub(super) fn reload(&self) {
        let Some((path, tokens)) = &self.named else {
            return;
        };
        let replaced = read_named(path, self.own.as_ref()).and_then(|entries| {
            tokens
                .replace(entries)
                .with_context(|| path.display().to_string())
        });
        match replaced {
            Ok(()) => tracing::info!("the tokens have been read again"),
            Err(error) => tracing::error!("the tokens stay as they were: {error:#}"),
        }
    }
}

fn read_own(path: &Path) -> Result<(String, Token)> {
    // The limit leaves room for whitespace around the longest token.
    let secret = Source::open(path)?.read_all("token", 2 * MAX_TOKEN_BYTES)?;
    let token = Token::new(&secret)?;
    Ok((secret, token))
}

fn read_named(path: &Path, own: Option<&Token>) -> Result<Vec<Entry>> {
    read_tokens(Source::open(path)?, own)
}

/// Reads the file of `--tokens`. `own` is the token of `--token-file`.
pub fn read_tokens(mut source: Source<'_>, own: Option<&Token>) -> Result<Vec<Entry>> {
    let text = source.read_all("file", MAX_TOKENS_FILE_BYTES)?;
    let tables: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        source.error_at(line_at(&text, offset), error.message())
    })?;
    // A file that an editor has yet to write would otherwise lock everyone out.
    ensure!(!tables.is_empty(), "{} has no tokens", source.name());
    let entries = tables.into_iter().map(|(name, value)| {
        let here = |cause| source.error_at(line_at(&text, name.span().start), cause);
        let Value::Table(table) = value else {
            return Err(here(
                "expected a table such as [web], with `token` and `scope`".into(),
            ));
        };
        let entry = entry(name.get_ref(), &table, own);
        entry.map_err(|cause| here(format!("{:?}: {cause:#}", name.get_ref())))
    });
    entries.collect()
}

fn entry(name: &str, table: &Table, own: Option<&Token>) -> Result<Entry> {
    ensure!(
        (table.keys()).all(|key| ["token", "scope", "roles"].contains(&key.as_str())),
        "the keys are `token`, `scope` and `roles`; a name with a full stop needs quotes"
    );
    let text = |key| {
        let text = table.get(key).and_then(Value::as_str);
        text.with_context(|| format!("expected `{key}`, as text in quotes"))
    };
    let token = Token::new(text("token")?)?;
    let scope = match (
        text("scope")?.trim().to_lowercase().as_str(),
        table.get("roles"),
    ) {
        ("admin", None) => Scope::Admin,
        ("read", None) => Scope::Read,
        ("team", roles) => Scope::Team(team(roles)?),
        ("admin" | "read", Some(_)) => bail!("only the scope `team` is limited by `roles`"),
        _ => bail!("`scope` is `admin`, `read` or `team`"),
    };
    ensure!(
        scope == Scope::Admin || own != Some(&token),
        "it has the secret of --token-file, which is an admin's"
    );
    Ok((name.to_owned(), token, scope))
}

fn team(roles: Option<&Value>) -> Result<Team> {
    const EXPECTED: &str = r#"a team needs `roles`, a list such as ["eng/web"]"#;
    let listed = roles.and_then(Value::as_array).filter(|it| !it.is_empty());
    let subtrees = (1..).zip(listed.context(EXPECTED)?).map(|(number, role)| {
        let role = role_named(role.as_str().context(EXPECTED)?.trim()).ok();
        role.with_context(|| format!("item {number} of `roles` is no role"))
    });
    Ok(Team::new(subtrees.collect::<Result<Vec<_>>>()?))
}
