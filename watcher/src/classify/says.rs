//! How clients, providers and gateways word each thing. The patterns are matched against [`plain`] text.

use std::sync::OnceLock;

use regex_lite::Regex;

use crate::chinese::simplified;

/// In lower case and simplified Chinese, with a code such as `insufficient_quota` as words. A rate limit becomes one
/// word, so that no pattern for another kind of limit takes it for one.
pub fn plain(text: &str) -> String {
    let text = simplified(text).to_lowercase().replace('_', " ").replace('’', "'");
    text.replace("rate limit", "ratelimit").replace("rate-limit", "ratelimit")
}

/// Alternatives, compiled on first use.
pub struct Wording {
    patterns: &'static [&'static str],
    compiled: OnceLock<Regex>,
}

const fn any_of(patterns: &'static [&'static str]) -> Wording {
    Wording { patterns, compiled: OnceLock::new() }
}

impl Wording {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(&self.patterns.join("|")).expect("a built-in pattern is valid"))
    }
}

// What a client puts around another's words.

pub static STATUS: Wording = any_of(&[r"(?:api error:?|status(?: code)?:?|http|rejected) \(?([45]\d\d)\b"]);
pub static COMPACTION: Wording = any_of(&["(compaction failed|during compaction|compact task): "]);
/// A client says these for a status, whatever the server meant by it. An address is nobody's words.
pub static CLIENTS_GUESS: Wording = any_of(&[
    r"server is temporarily limiting requests|not your (usage|plan) limits?|this may be a temporary capacity issue",
    r"this is a server-side issue.*|^failed to authenticate\. api error|https?://[\w./?=&#%:~+-]+",
    r#"\b429 too many requests|"(type|code)": ?"(ratelimit error|too ?many ?requests)""#,
]);
pub static PLAIN_429: Wording = any_of(&[r"\b429\b|temporarily limiting|not your usage limit|ratelimit error"]);

// Limits.

pub static ANY_LIMIT: Wording = any_of(&[
    r"limit|quota|allowance|budget|credit|\bcap\b|out of (extra )?usage|exhausted|cool(ing )?down|too many|maximum number",
    "上限|限额|限制|额度|配额|超限|用量|限流|频率",
]);
pub static REACHED: Wording =
    any_of(&[r"reached|\bhit\b|exceed|exhaust|used up|out of|resets|refreshed|已达|达到|超[过出限]|用[完尽]|耗尽"]);
pub static WINDOW: Wording = any_of(&[
    r"\b(hourly|daily|weekly|[rt]pd)\b|(^|[ (])(5h|7d|1d|24h)($|[ ).,])|(per|\ba|this)[ -]?(hour|day|week)\b",
    r"\b(\d+|five|seven)[ -]?(hour|day|week)( ?($|[.,)])| (\w+ )?(limit|quota|window|usage|cap|budget|ratelimit))",
    r"(past|last|every) \d+ (hour|day)s|\b(session|hour|day|week|today's) (\w+ )?(limit|quota)|for today",
    r"\d ?个?(小时|天)|[每今当单本][日天]|[日周](限额|额度|用量|消费|配额|使用|调用)|[每本]周",
]);
pub static USAGE_LIMIT: Wording = any_of(&[
    r"(usage|opus|sonnet|spend(ing)?) (limit|cap)|^\W*limit reached|out of (extra )?usage|(hit|reached) your ([\w.-]+ ){0,3}limit",
    r"(month(ly)?|subscription|your plan) (\w+ )?(ratelimit|limit|quota)",
    "(使用|用量)上限|[本每当]月.{0,8}(上限|限额|额度|配额)",
]);
pub static RESETS: Wording =
    any_of(&["(quota|limit|usage|allowance)s? (will (be )?)?(reset|refresh|renew)|(额度|限额|配额|用量).{0,40}重置"]);
pub static QUOTA: Wording = any_of(&["quota|allowance|allotment|usage|limit (exhausted|reached)|上限|限额|额度|配额"]);
pub static SHORT_TERM: Wording = any_of(&[
    r"per[ -]?(min|sec)|\b([io]?tpm|rpm|[rq]ps|qpm)\b|(in|within|every) (\d+|a|one) (minute|second)s? window",
    r"concurren|simultaneous|parallel requests|in.flight|(many|active|number of) sessions",
    r"temporarily (blocked|flagged|suspended|disabled)|(blocked|suspended|disabled) for \d+ ?(s|min)",
    r"并发|每(分钟|秒)|(分钟|秒)内|(锁定|封禁|禁用)\d+(秒|分钟)",
]);
pub static THROTTLED: Wording = any_of(&[
    r"ratelimit|too many (\w+ )?(requests|tokens|connections)|throttl|slow down|too (frequent|quickly|fast)",
    r"resource (has been |is )?exhausted|(request|frequency) rate|allocated quota|cooling down",
    "速率|频率|频繁|限流|过快|请求过多",
]);

// What no wait cures.

pub static REFUSAL: Wording = any_of(&[
    r"safeguard|usage polic|content (filter|polic|moderation)|(inappropriate|sensitive|unsafe) content|was flagged",
    "敏感|违规|内容审核|不安全",
]);
pub static TOO_LONG: Wording = any_of(&[
    r"(prompt|input|request|message|conversation|context|entity|payload|body)s? (is |was )?too (long|large)",
    r"context (window|length|limit)|exceeded model token limit|tokens must be reduced|max(imum)? input tokens",
    "(输入|上下文|prompt|文本).{0,6}(过长|超长|超出|超过)",
]);
pub static ZERO_LIMIT: Wording = any_of(&[r"\blimit: 0[^ .\d]"]);
pub static NO_ACCESS: Wording = any_of(&[
    r"(plan|subscription|package|trial|membership) (has |is )?(expired|ended|lapsed|inactive|cancell?ed|required)",
    r"no (active|valid) (\w+ )?(plan|subscription)|(plan|subscription|tier|type) does ?n.t (yet )?(include|support|allow|cover)",
    r"not (available|included|supported) (with|in|on|for) (the|your) [\w ]{0,20}(plan|subscription|tier)|requires an? \w+ (plan|subscription)",
    r"(account|organization|workspace|user|key|access) (\S+ )?(has been|is|was) (suspended|disabled|banned|deactivated|blocked|terminated)",
    r#"(do|does) ?n.t have (access|permission)|"permission denied|usage is paused for|not in good standing"#,
    r"key is (limited|restricted) to \D|disk .*is full|no space left",
    "(套餐|订阅|会员|令牌).{0,6}(过期|到期|失效)|封禁|冻结|已被?(禁用|停用|锁定)|无权|没有权限|未开[通放]|没有有效的|公平使用",
]);
/// So plain that it counts whatever the status is.
pub static NO_BALANCE: Wording = any_of(&[
    r"\b(insufficient|not enough|out of) (account |user )?(balance|funds|credits?)\b|balance (is )?(too low|insufficient)",
    "requires more credits|余额(不足|已?(用尽|耗尽|用完))|用户额度不足|欠费",
]);
pub static NO_MONEY: Wording = any_of(&[
    r"\b(insufficient|not enough|out of) (\w+ ){0,2}(balance|funds|credits?|quota)\b|out of (extra )?usage",
    r"(balance|credits?) (is |are |has been |have (been )?)?(depleted|exhausted|used up|r[au]n out)",
    r"spend(ing)? (limit|cap)|monthly (usage )?limit|limit is set to \$|usage.credits|extra usage is required|budget (has been )?exceeded",
    r"plan and billing|billing (hard limit|is not|account)|payment required|arrear|overdue|good standing|upgrade to plus:",
    r"\b(total|lifetime) (\w+ )?(limit|quota|budget)|set inference limit|(消费|费用)(上限|限额)|总(额度|限额|配额)",
    "额度(不足|已?(用尽|耗尽|用完))|无可用资源包",
]);
/// These are also in advice that comes with other errors.
pub static MONEY: Wording = any_of(&[
    r"credit|billing|payment|budget|\bbalance\b|recharge|top.up|extra.usage|usage allocation|seat type|your admin",
    "余额|充值|扣费|资源包",
]);
pub static LOGIN: Wording = any_of(&[
    r"/login|logged in|(sign|log) in again|authenticat|unauthori[sz]ed|token (has )?(expired|revoked)",
    r"(invalid|incorrect|missing|expired) (x-)?api.key|api key (is |has )?(invalid|not valid|expired)|无效的?(令牌|密钥)|身份验证",
]);
pub static CERTIFICATE: Wording = any_of(&["certificate"]);

// What passes.

/// Enough to retry a request that its status calls wrong. A single word may be the name of a tool or a field.
pub static PLAINLY_PASSES: Wording = any_of(&[
    r"ratelimit ?(ed|exceeded|reached)|too many requests|overloaded|high (load|demand)|\bbusy\b|refresh",
    r"(try again|retry) (later|shortly|in )|empty (or malformed )?(response|reply)|could not be parsed",
    "繁忙|频繁|过载|饱和|限流|稍[后候]|网络(错误|异常)",
]);
/// It names a limit or money, and says nothing of whether that has run out.
pub static CHECK_FAILED: Wording = any_of(&[
    r"\b(limit|quota|balance|billing) ((check|service) )?(is )?(temporarily )?unavailable",
    r"(failed to|unable to|could ?n.t) (check|verify|fetch|read) (\w+ ){0,2}(limit|quota|balance|credits)",
    "(查询|获取).{0,4}(余额|额度|配额)失败|(余额|额度|配额)(查询|获取)失败",
]);
pub static LOGIN_BUSY: Wording = any_of(&[
    r"is refreshing it|mid-refresh|(token|login|credentials?) (is|are) being refreshed|refresh (is )?(already )?in progress",
]);
pub static BAD_REPLY: Wording = any_of(&[
    r"(empty|malformed) (or malformed )?(response|reply|completion)|(response|reply|stream) (is|was) (empty|malformed)",
    r"tool (call|use) could not be parsed|(failed|unable) to parse (the )?(model's )?(tool|response)|returned no (content|response)",
    r"content block (not found|is not a)|unexpected event order|json parse error|invalidhttpresponse",
    r"unexpected end of json|(响应|返回|回复)(内容)?为空|空(响应|回复)",
]);
pub static OVERLOADED: Wording = any_of(&[
    r"overload|(high|heavy) (load|demand|traffic)|at capacity|(no|insufficient) capacity|capacity (is )?(unavailable|constraint|exceeded)",
    r"(server|service|system|model|engine)s? (is |are )?(currently |too )?busy|temporarily unavailable|no (available|healthy) (account|upstream)",
    "繁忙|过载|负载(过高|较高|已)|饱和|拥挤|访问量过大|网络(错误|异常)|内部错误",
]);
pub static CUT_OFF: Wording = any_of(&[
    r"mid-(response|stream)|may be incomplete|before a response|connection (lost|dropped|closed|reset)",
    r"socket (hang up|connection was closed)|econnreset|epipe|\bterminated\b|stream (idle|ended|closed)",
]);
/// Codex says this of any failure of a stream, also of one that never began.
pub static DISCONNECTED: Wording = any_of(&["stream disconnected|error while reading the server response"]);
pub static OFFLINE: Wording = any_of(&[
    r"(unable to|could ?n.t) connect|connection ?(refused|error|failed)|can.t reach|no internet|fetch failed",
    r"econnrefused|enotfound|eai again|e(net|host)(unreach|down)|error sending request",
]);
pub static TIMED_OUT: Wording = any_of(&["timed? ?out|超时"]);
pub static TRY_AGAIN: Wording = any_of(&[
    r"server(-side| had an)? (error|issue)|bad gateway|service unavailable|capacity",
    r"(try again|retry) (later|shortly|in a (moment|minute|few))|usually (transient|temporary)|稍[后候]",
]);
