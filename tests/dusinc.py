"""Dialogues written for the tests, in the form of DuSinc's published files."""

import json


def user(text):
    return {"role": "user", "utterance": text}


def bot(text, query=None, knowledge=None):
    labels = {"use_kg_label": "true", "use_query": query, "use_knowledge": knowledge} if query else {}
    return {"role": "bot", "utterance": text, "use_kg_label": "false", "other_search": [], **labels}


def visit(place, price):
    return [
        user(f"我 想 去 {place} 玩 ， 门票 多少 钱 ？"),
        bot(f"门票 是 {price} 元 。", f"{place} 门票", f"{place} 在 北京 ， 门票 {price} 元 。"),
        user("谢谢"),
        bot("不 客气 。"),
    ]


def write(path, conversations):
    about = {"user_topical": ["旅游", "景点", "门票"], "user_location": "北京市"}
    lines = (json.dumps({"conversation": said, **about}, ensure_ascii=False) + "\n" for said in conversations)
    path.write_text("".join(lines), encoding="utf-8")
    return path
