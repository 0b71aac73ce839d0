//! The models that can be fetched, each pinned to a revision and to the hash of every file.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::Response;
use ring::digest::{Context, SHA256};
use tokio::io::AsyncWriteExt;

use crate::outbound::client::install_crypto_provider;
use crate::outbound::proxy;
use crate::provider::network::root_cause;

pub(super) const DEFAULT_HUB: &str = "https://huggingface.co";
const READ_TIMEOUT: Duration = Duration::from_mins(5);
const PROGRESS_TEMPLATE: &str =
    "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";

type AnyError = Box<dyn Error + Send + Sync>;

/// A published model.
#[derive(Debug)]
pub(super) struct Release {
    pub name: &'static str,
    repository: &'static str,
    revision: &'static str,
    files: [File; 3],
}

#[derive(Debug)]
struct File {
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

const TOKENIZER: File = File {
    name: "tokenizer.json",
    bytes: 2_104_556,
    sha256: "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
};

pub(super) const RELEASES: &[Release] = &[
    Release {
        name: "smollm2-360m-instruct",
        repository: "HuggingFaceTB/SmolLM2-360M-Instruct",
        revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
        files: [
            File {
                name: "config.json",
                bytes: 846,
                sha256: "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
            },
            TOKENIZER,
            File {
                name: "model.safetensors",
                bytes: 723_674_912,
                sha256: "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
            },
        ],
    },
    Release {
        name: "smollm2-135m-instruct",
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        files: [
            File {
                name: "config.json",
                bytes: 861,
                sha256: "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
            },
            TOKENIZER,
            File {
                name: "model.safetensors",
                bytes: 269_060_552,
                sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
            },
        ],
    },
];

impl Release {
    /// Fetches the files that `folder` lacks.
    pub async fn download(&self, hub: &str, folder: &Path) -> Result<(), AnyError> {
        for file in &self.files {
            if file.is_in(folder).await {
                continue;
            }
            let url = format!(
                "{hub}/{}/resolve/{}/{}",
                self.repository, self.revision, file.name
            );
            file.download(&url, folder)
                .await
                .map_err(|error| format!("{url}: {}", root_cause(&*error)))?;
        }
        Ok(())
    }
}

impl File {
    async fn is_in(&self, folder: &Path) -> bool {
        let metadata = tokio::fs::metadata(folder.join(self.name)).await;
        metadata.is_ok_and(|metadata| metadata.len() == self.bytes)
    }

    /// The file gets its name only once it is whole and its hash is right.
    async fn download(&self, url: &str, folder: &Path) -> Result<(), AnyError> {
        let response = get(url).await?;

        tokio::fs::create_dir_all(folder).await?;
        let (partial, partial_path) = tempfile::Builder::new()
            .suffix(".part")
            .tempfile_in(folder)?
            .into_parts();
        let mut partial = tokio::fs::File::from_std(partial);
        self.copy_and_verify(response, &mut partial).await?;

        partial.flush().await?;
        partial.sync_all().await?;
        partial_path.persist(folder.join(self.name))?;
        Ok(())
    }

    async fn copy_and_verify(
        &self,
        mut response: Response,
        destination: &mut tokio::fs::File,
    ) -> Result<(), AnyError> {
        let progress = ProgressBar::new(self.bytes)
            .with_style(ProgressStyle::with_template(PROGRESS_TEMPLATE)?)
            .with_finish(ProgressFinish::AndClear);
        progress.set_message(self.name);

        let mut hash = Context::new(&SHA256);
        while let Some(chunk) = response.chunk().await? {
            progress.inc(chunk.len() as u64);
            if progress.position() > self.bytes {
                return Err("the file is larger than the published one".into());
            }
            hash.update(&chunk);
            destination.write_all(&chunk).await?;
        }

        if hex::encode(hash.finish()) != self.sha256 {
            return Err("the file's SHA-256 is not the published one".into());
        }
        Ok(())
    }
}

/// Unlike Turnpike's other clients, this one follows redirects, since a hub serves large files from
/// another host.
async fn get(url: &str) -> reqwest::Result<Response> {
    install_crypto_provider();
    let client = reqwest::Client::builder()
        .proxy(proxy::for_reqwest())
        .read_timeout(READ_TIMEOUT)
        .build()?;
    let response = client.get(url).send().await?;
    response
        .error_for_status()
        .map_err(reqwest::Error::without_url)
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;

    use super::*;

    const HELLO: File = File {
        name: "hello",
        bytes: 5,
        sha256: "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824",
    };

    struct Downloaded {
        outcome: Result<(), AnyError>,
        /// The contents of each file that is left in the folder.
        kept: Vec<String>,
    }

    /// Downloads [`HELLO`] from a server that sends `response` after its HTTP version.
    async fn download(response: &str) -> Downloaded {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let serve = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            assert_ne!(socket.read(&mut [0; 1024]).await.unwrap(), 0);
            let response = format!("HTTP/1.1 {response}");
            socket.write_all(response.as_bytes()).await.unwrap();
        };

        let folder = tempfile::tempdir().unwrap();
        let (outcome, ()) = tokio::join!(HELLO.download(&url, folder.path()), serve);

        let mut kept = Vec::new();
        for entry in folder.path().read_dir().unwrap() {
            kept.push(std::fs::read_to_string(entry.unwrap().path()).unwrap());
        }
        Downloaded { outcome, kept }
    }

    #[tokio::test]
    async fn a_whole_file_with_the_right_hash_is_kept() {
        let downloaded = download("200 OK\r\ncontent-length: 5\r\n\r\nhello").await;
        downloaded.outcome.unwrap();
        assert_eq!(downloaded.kept, ["hello"]);
    }

    #[tokio::test]
    async fn any_other_download_fails_and_leaves_nothing() {
        struct Case {
            response: &'static str,
            cause: &'static str,
        }
        let cases = [
            Case {
                response: "200 OK\r\ncontent-length: 5\r\n\r\njello",
                cause: "SHA-256",
            },
            Case {
                response: "200 OK\r\ncontent-length: 5\r\n\r\nhel",
                cause: "end of file",
            },
            Case {
                response: "200 OK\r\n\r\nhello, and more",
                cause: "larger",
            },
            Case {
                response: "404 Not Found\r\ncontent-length: 5\r\n\r\nhello",
                cause: "404",
            },
        ];
        for Case { response, cause } in cases {
            let Downloaded { outcome, kept } = download(response).await;
            let error = root_cause(&*outcome.unwrap_err()).to_string();
            assert!(error.contains(cause), "{response}: {error}");
            assert!(kept.is_empty(), "{response}: {kept:?}");
        }
    }
}
