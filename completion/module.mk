ZSH_COMPLETIONDIR ?= $(DATADIR)/zsh/site-functions

INSTALLED += completion/jitcctl.bash:$(DATADIR)/bash-completion/completions/jitcctl
INSTALLED += completion/jitcctl.zsh:$(ZSH_COMPLETIONDIR)/_jitcctl
