//! The models that can be fetched, each pinned to a revision and to the hash of every file.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ring::digest::{Context, SHA256};
use tokio::io::AsyncWriteExt;

pub(super) const DEFAULT_HUB: &str = "https://huggingface.co";
const STALL: Duration = Duration::from_mins(5);

type Fallible = Result<(), Box<dyn Error + Send + Sync>>;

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
    /// Fetches the files that `folder` lacks. A file gets its name only once it is whole and its hash is right.
    pub async fn download(&self, hub: &str, folder: &Path) -> Fallible {
        for file in &self.files {
            let present = tokio::fs::metadata(folder.join(file.name)).await;
            if !present.is_ok_and(|metadata| metadata.len() == file.bytes) {
                let url = format!(
                    "{hub}/{}/resolve/{}/{}",
                    self.repository, self.revision, file.name
                );
                file.download(&url, folder)
                    .await
                    .map_err(|error| format!("{url}: {}", root_cause(&*error)))?;
            }
        }
        Ok(())
    }
}

impl File {
    async fn download(&self, url: &str, folder: &Path) -> Fallible {
        crate::outbound::endpoint::choose_crypto();
        let client = reqwest::Client::builder()
            .proxy(crate::outbound::proxy::for_reqwest())
            .read_timeout(STALL)
            .build()?;
        let mut response = client
            .get(url)
            .send()
            .await?
            .error_for_status()
            .map_err(reqwest::Error::without_url)?;

        tokio::fs::create_dir_all(folder).await?;
        let (draft, draft_path) = tempfile::Builder::new()
            .suffix(".part")
            .tempfile_in(folder)?
            .into_parts();
        let (mut draft, mut hash) = (tokio::fs::File::from_std(draft), Context::new(&SHA256));
        let style = ProgressStyle::with_template(
            "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
        )?;
        let bar = ProgressBar::new(self.bytes)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        bar.set_message(self.name);
        while let Some(chunk) = response.chunk().await? {
            bar.inc(chunk.len() as u64);
            if bar.position() > self.bytes {
                return Err("the file is larger than the published one".into());
            }
            hash.update(&chunk);
            draft.write_all(&chunk).await?;
        }
        if hex::encode(hash.finish()) != self.sha256 {
            return Err("the file's SHA-256 is not the published one".into());
        }
        draft.flush().await?;
        draft.sync_all().await?;
        Ok(draft_path.persist(folder.join(self.name))?)
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    error.source().map_or(error, root_cause)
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

    /// Downloads from a server that sends `reply`, and lists what is then in the folder.
    async fn download(reply: &str) -> (Fallible, Vec<String>) {
        let (listener, folder) = (
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
            tempfile::tempdir().unwrap(),
        );
        let url = format!("http://{}", listener.local_addr().unwrap());
        let serve = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            assert_ne!(socket.read(&mut [0; 1024]).await.unwrap(), 0);
            socket
                .write_all(format!("HTTP/1.1 {reply}").as_bytes())
                .await
                .unwrap();
        };
        let (outcome, ()) = tokio::join!(HELLO.download(&url, folder.path()), serve);
        let contents = folder
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
        (outcome, contents.collect())
    }

    #[tokio::test]
    async fn only_a_whole_file_with_the_right_hash_is_kept() {
        let (outcome, kept) = download("200 OK\r\ncontent-length: 5\r\n\r\nhello").await;
        assert!(outcome.is_ok());
        assert_eq!(kept, ["hello"]);

        for (reply, cause) in [
            ("200 OK\r\ncontent-length: 5\r\n\r\njello", "SHA-256"),
            ("200 OK\r\ncontent-length: 5\r\n\r\nhel", "end of file"),
            ("200 OK\r\n\r\nhello, and more", "larger"),
            ("404 Not Found\r\ncontent-length: 5\r\n\r\nhello", "404"),
        ] {
            let (outcome, kept) = download(reply).await;
            let error = root_cause(&*outcome.unwrap_err()).to_string();
            assert!(
                error.contains(cause) && kept.is_empty(),
                "{reply}: {error}, {kept:?}"
            );
        }
    }
}
