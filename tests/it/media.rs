//! Files in and out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

fn file(mime_type: &str, bytes: usize) -> Value {
    json!({"mime_type": mime_type, "data": STANDARD.encode(vec![7; bytes])})
}

fn gemini_sends(mime_type: &str, pieces: &[Vec<u8>]) -> Reply {
    let part = |data: &Vec<u8>| json!({"inlineData": {"mimeType": mime_type, "data": STANDARD.encode(data)}});
    let candidate = json!({"content": {"parts": pieces.iter().map(part).collect::<Vec<_>>()}, "finishReason": "STOP"});
    Reply::Raw(
        200,
        &[],
        format!("data: {}\n\n", json!({"candidates": [candidate]})),
    )
}

fn received(answer: &TurnEvents) -> Vec<u8> {
    answer
        .of_kind("media")
        .iter()
        .flat_map(|piece| STANDARD.decode(piece["data"].as_str().unwrap()).unwrap())
        .collect()
}

#[tokio::test]
async fn attachments_keep_to_the_profiles_types_and_limits() {
    let inputs = json!({"attachments": ["image/*", "video/mp4"], "max_files": 2, "max_bytes": 10, "max_turn_bytes": 25, "limits_by_mime": {"image/*": 20, "image/gif": 5}});
    let harness = Harness::with_profile(json!({"inputs": inputs})).await;
    let attaching = |files: Value| merged(ask("Look."), json!({"input": {"attachments": files}}));
    for (files, reason) in [
        (json!([file("application/pdf", 1)]), "INVALID_REQUEST"),
        (json!([file("image/png", 0)]), "INVALID_REQUEST"),
        (json!([file("image/png", 21)]), "LIMIT_EXCEEDED"),
        (json!([file("image/gif", 6)]), "LIMIT_EXCEEDED"),
        (
            json!([file("image/png", 20), file("image/png", 6)]),
            "LIMIT_EXCEEDED",
        ),
        (json!(vec![file("image/png", 1); 3]), "LIMIT_EXCEEDED"),
        (json!([file("video/mp4", 1)]), "UNSUPPORTED"),
    ] {
        assert_eq!(harness.refusal(&attaching(files)).await.reason, reason);
    }
    harness.provider.script([say("A cat.")]);
    let mut history = Vec::new();
    harness
        .chat(attaching(json!([file("IMAGE/JPG; q=1", 20)])), &mut history)
        .await;
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("data:image/jpeg;base64,BwcH")
    );
    assert_eq!(
        (
            history[0]["parts"][0]["media"]["id"]
                .as_str()
                .unwrap()
                .len(),
            history[0]["parts"][0]["media"].get("data")
        ),
        (64, None)
    );
    assert_eq!(
        harness
            .refusal(&merged(ask("And?"), json!({"input": {"history": history}})))
            .await
            .paths,
        ["input.history[0].parts[0]"]
    );
}

#[tokio::test]
async fn a_large_image_comes_in_pieces() {
    let image = json!({"aspect_ratio": "1:1", "aspect_ratio_by": "shape", "size": "2K"});
    let profile = json!({"model": {"allow": ["gemini-lab/m"]}, "inputs": {"slots": {"shape": ["16:9"]}}, "outputs": {"image": image, "streaming": {"gate_media": true}}});
    let (harness, picture) = (Harness::with_profile(profile).await, vec![9; 2_500_000]);
    harness
        .provider
        .script([gemini_sends("image/png", std::slice::from_ref(&picture))]);
    let answer = harness
        .turn(&merged(
            ask("Draw."),
            json!({"input": {"slots": {"shape": "16:9"}}}),
        ))
        .await;
    assert!(
        received(&answer) == picture
            && answer.of_kind("media").len() == 3
            && answer.of_kind("media")[2]["last"] == true
    );
    assert_eq!(
        answer.of_kind("message")[1]["parts"][0]["media"]["id"],
        answer.of_kind("media")[0]["id"]
    );
    assert_eq!(
        harness.provider.last_body()["generationConfig"]["imageConfig"],
        json!({"aspectRatio": "16:9", "imageSize": "2K"})
    );
}

#[tokio::test]
async fn speech_is_one_valid_wav_at_the_providers_rate() {
    let harness = Harness::with_profile(
        json!({"model": {"allow": ["gemini-lab/m", "lab/m"]}, "outputs": {"speech": {"voice": "Kore"}}}),
    )
    .await;
    let chunk = |audio: Value| {
        format!(
            "data: {}\n\n",
            json!({"choices": [{"delta": {"audio": audio}}]})
        )
    };
    let chat = Reply::Raw(
        200,
        &[],
        chunk(json!({"data": "AQACAA=="})) + &chunk(json!({"expires_at": 1})),
    );
    for (model, reply, rate) in [
        (
            "gemini-lab/m",
            gemini_sends("audio/L16;codec=pcm; rate=16000", &[vec![1, 0, 2], vec![0]]),
            16_000,
        ),
        ("lab/m", chat, 24_000),
    ] {
        harness.provider.script([reply]);
        let answer = harness
            .turn(&merged(ask("Speak."), json!({"model": model})))
            .await;
        let wav = hound::WavReader::new(std::io::Cursor::new(received(&answer))).unwrap();
        assert_eq!(
            (
                answer.stop_kind(),
                wav.spec().sample_rate,
                wav.into_samples::<i16>().flatten().collect()
            ),
            ("COMPLETED", rate, vec![1, 2])
        );
        assert!(harness.provider.last_body().to_string().contains("Kore"));
    }
}

#[tokio::test]
async fn a_tools_image_reaches_the_model_in_every_dialect() {
    let models = DIALECTS.map(|dialect| format!("{dialect}-lab/m"));
    let harness = Harness::with_config(
        json!({"model": {"allow": models, "max_steps": 2}, "tools": {"allow": ["*"]}}),
        json!({"tools": [{"name": "camera"}]}),
    )
    .await;
    for model in models {
        harness
            .provider
            .script([call("camera", "{}"), say("A cat.")]);
        let host = |_: &Value| json!({"run_tool": {"media": [file("image/png", 6)]}});
        let answer = harness
            .hosted_turn(
                merged(ask("Look."), json!({"model": model})),
                &["RUN_TOOL"],
                host,
            )
            .await
            .unwrap();
        assert!(
            answer.stop_kind() == "COMPLETED"
                && harness
                    .provider
                    .last_body()
                    .to_string()
                    .contains("BwcHBwcH"),
            "{}",
            answer.done()
        );
        assert_eq!(received(&answer), [7; 6]);
    }
}

#[tokio::test]
async fn an_image_or_speech_comes_out_of_each_dialect_that_has_them() {
    let step = |content: Value| json!([{"event_type": "step.start", "step": {"type": "model_output", "content": [content]}}]);
    let (image, speech) = (json!({"image": {}}), json!({"speech": {"format": "mp3"}}));
    let rows = json!([
        ["openai-chat", image, "image/webp", [{"choices": [{"delta": {"images": [{"image_url": {"url": "data:image/webp;base64,BwcH"}}]}}]}]],
        ["openai-responses", image, "image/webp", [{"type": "response.output_item.done", "item": {"type": "image_generation_call", "output_format": "webp", "result": "BwcH"}}]],
        ["gemini-interactions", image, "image/webp", step(json!({"type": "image", "mime_type": "image/webp", "data": "BwcH"}))],
        ["gemini-interactions", speech, "audio/mpeg", step(json!({"type": "audio", "mime_type": "audio/mp3", "data": "BwcH"}))],
        ["openai-chat", speech, "audio/mpeg", [{"choices": [{"delta": {"audio": {"data": "BwcH"}}}]}]],
    ]);
    for row in list(&rows) {
        let config =
            json!({"lab/m": {"protocol": row[0], "quirks": {"openrouter_extensions": true}}});
        let harness =
            Harness::with_profile(json!({"model": {"config": config}, "outputs": row[1]})).await;
        harness
            .provider
            .script([Reply::events(&row[3], Ending::Stop)]);
        let answer = harness.turn(&ask("Make it.")).await;
        assert_eq!(
            (received(&answer), &answer.of_kind("media")[0]["mimeType"]),
            (vec![7; 3], &row[2]),
            "{row}"
        );
    }
}

#[tokio::test]
async fn the_images_endpoint_is_paid_once_whatever_it_answers() {
    let harness = Harness::with_profile(json!({"outputs": {"image": {}}})).await;
    for (image, reason, bytes) in [
        (json!({"b64_json": "BwcH"}), "", 3),
        (json!({"url": "https://a.invalid/"}), "BAD_RESPONSE", 0),
    ] {
        harness
            .provider
            .respond_with(move |_| Reply::Raw(200, &[], json!({"data": [image]}).to_string()));
        let answer = harness.turn(&ask("Draw.")).await;
        assert_eq!(
            (answer.error_reason(), received(&answer).len()),
            (reason, bytes)
        );
        assert!(
            harness
                .provider
                .requests()
                .iter()
                .map(|seen| &seen.path)
                .eq(["/images/generations"])
        );
    }
}

#[tokio::test]
async fn sound_in_a_prompt_makes_the_cost_partial() {
    let inputs =
        json!({"attachments": ["*/*"], "max_files": 1, "max_bytes": 9, "max_turn_bytes": 9});
    let priced = json!({"lab/m": {"price": {"input": "1", "output": "2"}}});
    let harness =
        Harness::with_profile(json!({"inputs": inputs, "model": {"config": priced}})).await;
    for (mime_type, is_partial) in [("audio/wav", true), ("image/png", false)] {
        harness.provider.script([say("A cat.")]);
        let answer = harness
            .turn(&merged(
                ask("What?"),
                json!({"input": {"attachments": [file(mime_type, 3)]}}),
            ))
            .await;
        assert_eq!(
            (answer.stop_kind(), answer.done()["cost"]["partial"] == true),
            ("COMPLETED", is_partial)
        );
    }
}
