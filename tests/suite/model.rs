//! A scripted model behind a loopback HTTP server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

impl Request {
    /// All that the model would read.
    pub fn text(&self) -> String {
        let messages = self.body["messages"].as_array().unwrap().iter().map(|message| &message["content"]);
        [&self.body["system"]].into_iter().chain(messages).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: String,
    body: String,
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: String::new(), body: body.to_string() }
    }

    pub fn header(self, header: &str) -> Self {
        Self { headers: format!("{}{header}\r\n", self.headers), ..self }
    }

    /// A chat completion that ends for `finish_reason`.
    pub fn chat(message: Value, finish_reason: &str) -> Self {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
        Self::new(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}))
    }

    pub fn says(text: impl ToString) -> Self {
        Self::chat(json!({"role": "assistant", "content": text.to_string()}), "stop")
    }
}

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// `respond` gets each request with its number, from 0.
    pub fn serve(respond: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, respond) = (model.requests.clone(), Arc::new(respond));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, respond) = (requests.clone(), respond.clone());
                std::thread::spawn(move || {
                    let request = read_request(&stream);
                    let number = {
                        let mut requests = requests.lock().unwrap();
                        requests.push(request.clone());
                        requests.len() - 1
                    };
                    let Response { status, headers, body } = respond(number, &request);
                    let length = body.len();
                    let _ = write!(
                        stream,
                        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
                    );
                });
            }
        });
        model
    }

    /// Gives `responses` in turn, and then the last again.
    pub fn scripted(responses: Vec<Response>) -> Self {
        Self::serve(move |number, _| responses[number.min(responses.len() - 1)].clone())
    }

    pub fn answering(answers: &[Value]) -> Self {
        Self::scripted(answers.iter().map(Response::says).collect())
    }

    /// A `[judge]` table that more keys may follow.
    pub fn config(&self, provider: &str) -> String {
        format!("[judge]\nprovider = \"{provider}\"\nmodel = \"mock\"\nurl = \"{}\"\n", self.url)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.requests().len()
    }

    pub fn saw(&self, number: usize) -> String {
        self.requests()[number].text()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).map_or(0, |n| n.parse().unwrap());
    let mut body = vec![0; length];
    reader.read_exact(&mut body).unwrap();
    Request { head, body: serde_json::from_slice(&body).unwrap_or_default() }
}

pub fn answer(requirements: &[Value], gaps: &[Value]) -> Value {
    json!({"requirements": requirements, "gaps": gaps, "need_files": []})
}

pub fn met(id: &str, path: &str, line: i64, quote: &str) -> Value {
    json!({"id": id, "evidence": [{"path": path, "line": line, "quote": quote}], "reason": "It is there.", "status": "met"})
}

pub fn not_met(id: &str, reason: &str) -> Value {
    json!({"id": id, "evidence": [], "reason": reason, "status": "not_met"})
}

pub fn gap(path: &str, line: i64, quote: &str, message: &str) -> Value {
    json!({"path": path, "line": line, "quote": quote, "message": message, "severity": "must_fix"})
}
