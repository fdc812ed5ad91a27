"""The Interactions API in front of any model that speaks generateContent.

`reading` turns a request into Gemini's own format, `writing` turns the reply into steps and events, `store` remembers
the conversations, and `transport` joins the three.
"""
